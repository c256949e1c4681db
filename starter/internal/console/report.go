package console

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
)

// The limits that keep the report small enough to mail.
const (
	reportedCycles    = 500 // ten days at the default interval
	reportedChanges   = 50
	reportedDiffBytes = 100 << 10
)

type reportView struct {
	Status  state.Status
	Level   string // its number and name
	Command string // how to call ooda on this project
	Digest  digest.Digest
	Needs   []state.Need
	Queue   []queueRow
	Changes []reportedChange
	Cycles  *cycles
	Now     time.Time
}

type reportedChange struct {
	state.ChangeStatus
	Patch diff // empty once its files are pruned
}

// Report renders a project's history as one file, which needs no network and runs no script.
// command is how its reader calls ooda on the project.
func Report(ctx context.Context, p *operator.Project, command string) (string, error) {
	status, current, err := p.Status(ctx)
	if err != nil {
		return "", err
	}
	decisions, err := p.Home.Decisions(reportedCycles)
	if err != nil {
		return "", err
	}
	now, redact := time.Now(), p.Vault().Redact
	summary, err := p.Home.Digest(status.Main, status.Incident, now.Add(-recentTime), now)
	if err != nil {
		return "", err
	}
	html, err := execute("report", reportView{
		Status: status, Level: operator.LevelName(status.Level), Command: command, Digest: summary, Needs: engine.Needs(current, now),
		Queue: queueOf(current), Changes: latestChanges(p.Home, current, redact), Cycles: newCycles(status, current.Policy.Threshold, decisions), Now: now,
	})
	return redact(html), err
}

// Step gives a need's text with the commands as the reader must type them.
func (r reportView) Step(need state.Need) string {
	return strings.ReplaceAll(need.Text, "`ooda ", "`"+r.Command+" ")
}

// latestChanges returns those that the state or the home knows, open ones first and then the newest.
func latestChanges(home store.Home, s *state.State, redact func(string) string) (changes []reportedChange) {
	known := slices.Clone(s.Changes)
	entries, _ := os.ReadDir(home.Path("changes")) // a young project has none
	for _, entry := range entries {
		if record, found, _ := home.Record(entry.Name()); found && s.Change(record.ID) == nil { // a damaged one is left out
			known = append(known, state.TrackedChange{Change: record})
		}
	}
	slices.SortStableFunc(known, func(a, b state.TrackedChange) int {
		switch {
		case a.Open() == b.Open():
			return b.StartedAt.Compare(a.StartedAt)
		case a.Open():
			return -1
		}
		return 1
	})
	for _, t := range known[:min(len(known), reportedChanges)] {
		c := reportedChange{ChangeStatus: t.Status()}
		if t.Work.Patch != "" {
			c.Patch = readDiff(home.Change(t.ID, t.Work.Patch), reportedDiffBytes, redact)
		}
		changes = append(changes, c)
	}
	return changes
}
