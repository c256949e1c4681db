package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
)

// timePage fetches a page over loopback. Nothing is kept between requests, but the first also parses the templates.
func timePage(b *testing.B, r *rig, path, want string) {
	link, err := r.Info.Dir.Link("tester")
	require.NoError(b, err)
	var slowest time.Duration
	for path := SignInURL("", link) + "&next=" + path; b.Loop(); {
		began := time.Now()
		_, page := r.send(path, nil)
		slowest = max(slowest, time.Since(began))
		require.True(b, strings.Contains(page, want))
	}
	b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
}

// cycleAt is about as large as a real decision.
func cycleAt(n int, at time.Time) state.Decision {
	d := state.Decision{
		Cycle: n, StartedAt: at, EndedAt: at, Result: state.Succeeded, Head: strings.Repeat("a", 40), Main: &state.Main{Verdict: state.Green},
		Choice: state.Choice{Domain: "tests", Why: strings.Repeat("why ", 30)}, Runs: []state.Run{{Summary: strings.Repeat("ran ", 20), Tests: &state.Tests{Green: true}}},
	}
	for _, domain := range []string{"tests", "health", "backlog", "implementation"} {
		d.Scores = append(d.Scores, state.Score{Domain: domain, Total: 1.0 / 3, Hours: 1.0 / 3, Staleness: 1.0 / 3, Balance: 1.0 / 3, Confidence: 0.14})
	}
	return d
}

// BenchmarkAYearsJournal has a cycle each half hour, a change each day and an incident each week.
func BenchmarkAYearsJournal(b *testing.B) {
	p, s := newProject(b, "shop"), state.State{Project: "shop"}
	const cycles = 365 * 48
	for n := range cycles {
		at := time.Now().Add(time.Duration(n-cycles) * 30 * time.Minute)
		s.Journal = append(s.Journal, cycleAt(n+1, at).Entry())
		if id := fmt.Sprintf("%08x", n); n%48 == 0 {
			s.Journal = append(s.Journal, state.ChangeStatus{ID: id, Title: "Mend it", Status: "merged"}.Entry(at),
				state.Entry{Key: "spend:" + id, At: at, Spend: &state.Spend{Amount: units.USD(0.05)}},
				state.Entry{Key: "answer:" + id, At: at, Answer: &state.ChangeAnswer{Change: id, Answer: state.Answer{Approved: true}}})
		}
		if n%(7*48) == 0 {
			s.Journal = append(s.Journal, state.Incident{Start: at.Add(-time.Hour), End: at}.Entry())
		}
	}
	require.NoError(b, p.Home.Save(&s))
	r := serve(b, false, p.Ref())
	b.Run("first", func(b *testing.B) { timePage(b, r, "/", "Mend it") })
	b.Run("history", func(b *testing.B) { timePage(b, r, "/p/shop/history", "Mend it") })
}

func BenchmarkAThousandProjects(b *testing.B) {
	var projects []worker.ProjectRef
	for n, root := 0, b.TempDir(); n < 1000; n++ {
		ref := worker.ProjectRef{Name: fmt.Sprint("project-", n), Dir: filepath.Join(root, fmt.Sprint(n))}
		require.NoError(b, os.MkdirAll(filepath.Join(ref.Dir, ".git"), 0o700))
		s := state.State{Project: ref.Name, Branch: state.Branch{Verdict: state.Green}, Halt: state.Halt{File: n%10 == 0}}
		for cycle := range 20 {
			s.Log = append(s.Log, cycleAt(cycle, time.Now()))
		}
		place, err := store.Locate(ref.Dir).Settle(b.Context(), "", nil) // as a worker does at its start
		require.NoError(b, err)
		require.NoError(b, place.Home.Save(&s))
		projects = append(projects, ref)
	}
	timePage(b, serve(b, true, projects...), "/", "project-999")
}
