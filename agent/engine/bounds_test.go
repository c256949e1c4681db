package engine

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

// crammer drives a project until every list is full of the longest names and texts.
type crammer struct {
	*rig
	filler  string
	domains []string
	serial  int
}

func name(i int) string { return fmt.Sprintf("%064d", i) }

func (c *crammer) text() string {
	c.serial++
	return fmt.Sprint(c.serial, strings.Repeat(c.filler, 1000/len(c.filler)))
}

// title has as many words as a fingerprint takes, and none in common with another.
func (c *crammer) title() (title string) {
	for range hashedWords + 1 {
		c.serial++
		title += fmt.Sprintf("%x ", c.serial)
	}
	return title + c.text()
}

func (c *crammer) texts(n int) []string { return slices.Repeat([]string{c.text()}, n) }

var (
	longSHA   = strings.Repeat("f", 64)
	longTests = &state.Tests{Counted: true, Passed: 999999, Failed: 999999, Skipped: 999999, Coverage: new(100.0 / 3)}
)

func (c *crammer) report(domain string, findings int) state.Report {
	report := state.Report{Summary: c.text(), Commit: longSHA, Tests: longTests, Partial: true, Events: c.cfg.DomainDependencies[domain].CascadeEvents}
	report.Verdict, report.Cause = state.Unknown, c.text()
	for range 200 {
		report.Flaky = append(report.Flaky, state.Flake{Name: c.text(), Runs: 999999, Failures: 99999, LastFailed: c.now, Alone: true})
	}
	for range reportAlerts {
		report.Alerts = append(report.Alerts, state.Alert{Severity: state.Critical, Type: c.text(), Subject: c.text(), Detail: c.text()})
	}
	for range findings {
		report.Findings = append(report.Findings, state.Finding{
			Title: c.title(), Reach: 1, Impact: 1, Confidence: 1, Effort: 3,
			Origin: state.Origin{Source: fmt.Sprintf("health:%012d", c.serial), Issue: 999999, Approved: true, Outsider: true},
		})
	}
	return report
}

func (c *crammer) swell(change *state.Change) {
	version := state.Version{Base: longSHA, Head: longSHA, Patch: "patches/0123456789ab.patch", Message: "messages/0123456789ab.json"}
	question := change.ID + "-deploy-01234567"
	*change = state.Change{
		ID: change.ID, Seq: change.Seq, Action: change.Action, Stage: state.Retesting, Skill: name(0), Cycle: 999999, StartedAt: c.now,
		Branch: "auto/" + name(0) + "/" + change.ID, Work: version, Pushed: version, PushedAt: c.now, Number: 999999, URL: c.text(),
		Cursor: state.Cursor{Turn: 999, Calls: 99, Done: 99, Since: 999}, Tries: 3, Worked: time.Hour, Rounds: 3,
		Proof:   state.TestEvidence{Version: version, Tests: longTests, StillRed: true, FewerTests: true, Verdict: state.Unknown},
		Reasons: c.texts(30), Unresolved: c.text(), Reason: c.text(), Merging: true, MergeQueued: true, AutoMerge: true,
		AnsweredFeedback: slices.Repeat([]string{"comment-12345678901"}, 200), Healthy: slices.Repeat([]string{Digest()}, 200),
		ProbedAt: c.now, MergedAt: c.now, MergeTurn: "999999",
		Deploy: state.Deploy{Attempt: 9, Since: c.now, SentAt: c.now, DoneAt: c.now, Run: 1 << 40, Failure: c.text()},
		Cap:    1234567, Extra: 1234567, Need: 1234567, Spent: 1234567, OrdersSeen: 999999,
		Turn:     state.TurnRequest{ID: change.ID + ".999999", Paid: true, Want: 1234567, Least: 1234567, From: 1234567},
		Approval: state.Approval{ID: question, Kind: state.ApproveDeploy, Summary: c.text(), Change: change.ID},
		Approved: slices.Repeat([]string{question}, keptApprovals), Wait: state.Wait{For: state.ForPerson, Why: c.text()},
		Subject: c.text(), HasComment: true, MergeDrops: 9, Refusal: state.Refusal{Why: c.text(), Until: c.now},
		Consent: state.Consent{Head: longSHA, Review: "review-12345678901", Direct: true, By: answerer(c.text()), Reasons: []string{strings.Repeat("x", consentBytes-4)}},
	}
}

// heavyEnd ends the running cycle with every term of every score, and every text.
func (c *crammer) heavyEnd() {
	d := state.Decision{Head: longSHA, Result: state.Skipped, Reason: c.text(), Learned: c.texts(50)}
	d.Choice = state.Choice{Domain: c.domains[0], Skill: name(0), Why: c.text()}
	for _, domain := range c.domains {
		const n = -1234.567
		d.Scores = append(d.Scores, state.Score{
			Domain: domain, Total: n, Hours: n, Staleness: n, Alert: n, Cascade: n, Balance: n, Memo: n, Confidence: n, Mission: n,
			Gate: "it runs at most every 1234.567 h (min_interval_hours)",
		})
		d.Runs = append(d.Runs, state.Run{Skill: domain, Domain: domain, Result: state.Succeeded, Summary: c.text(), Tests: longTests})
	}
	for range keptLines {
		update{c.State, c.now}.did("%s", c.text())
		update{c.State, c.now}.learn(c.text())
	}
	c.apply(state.Event{Ended: &d})
}

func cram(filler string) *crammer {
	c := &crammer{filler: filler}
	weights := map[string]float64{}
	for i := range maxDomains {
		weights[name(i)], c.domains = 1, append(c.domains, name(i))
	}
	c.rig = newRig(withDomains(weights), withRollback, func(cfg *config.Config) {
		cfg.Safety.MaxOpenPRs, cfg.Safety.MaxChainDepth, cfg.Memory.ContrarianCheckInterval = 100, 100, 1
		cfg.DomainDependencies = map[string]config.Dependency{}
		for _, domain := range c.domains {
			cfg.DomainDependencies[domain] = config.Dependency{DependsOn: c.domains, CascadeEvents: []string{c.text()}}
		}
	})
	c.Project, c.Repository, c.head, c.now = strings.Repeat("<", 100), longSHA, longSHA, noon.Add(123456789)
	c.CycleCount, c.ActionCount = 999000, 999000
	for _, domain := range append(c.domains, state.Implementation) {
		for range 3 {
			update{c.State, c.now}.rememberRejection(state.Action{Domain: domain, Title: c.text()}, c.text())
		}
	}
	for i := range MaxPicks + keptMerges {
		c.win(c.domains[i%maxDomains], c.report(c.domains[i%maxDomains], 2))
		if i >= MaxPicks-maxOpenChanges {
			id := c.work(c.ids(state.Pending)[0])
			c.move(id, c.swell)
			c.apply(state.Event{Answer: &state.Answer{ID: c.Change(id).Approval.ID, By: c.text(), Reason: c.text()}})
			if i < MaxPicks+keptMerges-maxOpenChanges {
				c.move(id, func(change *state.Change) {
					change.Stage, change.Outcome, change.Commit = state.Done, state.Merged, longSHA
				})
			} else {
				c.say(id, false, c.text())
			}
		}
	}
	for range MaxPending {
		c.win(c.domains[0], c.report(c.domains[0], 2))
		c.order(c.text() + c.text()[:900])
	}
	for range 40 {
		c.begin()
		c.heavyEnd()
	}
	for range maxBars {
		update{c.State, c.now}.bar(state.Action{Title: c.title(), Skill: name(0)})
	}
	c.begin()
	for _, domain := range c.domains {
		c.apply(state.Event{Cascade: &state.Cascade{Source: c.text(), Event: c.text(), Pending: c.texts(maxDomains)}})
		c.apply(state.Event{Reported: &state.Reported{Domain: domain, Skill: domain, Report: TrimReport(c.report(domain, 2))}})
		update{c.State, c.now}.did("%s", c.text())
		update{c.State, c.now}.learn(c.text())
		update{c.State, c.now}.notifyOf(state.Change{ID: "0123abcd"}, c.text(), c.text())
		c.say(c.text(), true, "")
		c.apply(state.Event{Recheck: new(c.text())})
	}
	c.apply(state.Event{Folder: &state.FolderStatus{Halted: true, Reason: c.text(), Problem: c.text()}})
	blame := state.Blame{Kind: state.Culprit, Commits: slices.Repeat([]string{longSHA}, 99), Passes: longSHA, Merge: longSHA, Subject: c.text(), Author: c.text(), Tests: c.texts(99), Why: c.text()}
	c.Incident = &state.Incident{
		Start: c.now, Commit: longSHA, Remedy: c.Changes[0].Remedy(), Cost: 1234567,
		Breakage: *trimBreakage(&state.Breakage{Tests: c.texts(99), Assertion: c.text(), NoBlame: c.text(), Blames: slices.Repeat([]state.Blame{blame}, 9)}),
	}
	c.Search = &state.Search{ID: "999999-1700000000000", Commit: longSHA, Domain: name(0)}
	c.Told, c.Deferred = state.Told{Tests: Digest(), Blames: Digest(), Due: c.now}, &state.ChangeRequest{Change: "01234567", Skill: DevCycle, Domain: name(0)}
	c.apply(state.Event{Searched: &state.SearchProgress{ID: c.Search.ID, Trials: 400, Doing: c.text()}})
	c.NoAuthor = Orient(c.State, c.cfg, Observation{NoAuthor: c.text()}).NoAuthor
	for _, domain := range c.domains {
		update{c.State, c.now}.countFailures(state.Decision{Runs: []state.Run{{Skill: domain, Domain: domain, Result: state.Errored, Summary: c.text()}}})
	}
	c.Rollback = &state.Rollback{Cycle: c.CycleCount, At: c.now, Merges: c.Merges}
	return c
}

func TestAStateWithEveryListFullIsUnder256KiB(t *testing.T) {
	for _, filler := range []string{"x", "<\"\x00\xff語\n\u2028", "<"} {
		c := cram(filler)
		require.Len(t, c.OpenChanges(), maxOpenChanges)
		require.Len(t, c.ids(state.Pending), MaxPending)
		require.Len(t, c.Barred, maxBars)
		require.Len(t, c.Merges, keptMerges)
		fields, sizes := reflect.ValueOf(*c.State), map[string]int{}
		for i := range fields.NumField() {
			if field := fields.Field(i); field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
				name := fields.Type().Field(i).Name
				require.NotZero(t, field.Len(), "this test must fill %s", name)
				sizes[name] = jsonSize(field.Interface())
			}
		}
		assert.Len(t, c.Journal, keptEntries)
		c.Journal = nil // as each save leaves it
		t.Logf("%q: %d bytes: %v", filler, jsonSize(c.State), sizes)
		const margin = 6 << 10 // for a mix of items that packs the lists tighter than this one
		assert.Less(t, jsonSize(c.State), 256<<10-margin, "%q", filler)
	}
}

func TestThePolicyTakesNoPathAddressOrCredentialFromTheConfig(t *testing.T) {
	var texts func(reflect.Type) int
	texts = func(typ reflect.Type) (n int) {
		switch typ.Kind() {
		case reflect.Struct:
			for field := range typ.Fields() {
				n += texts(field.Type)
			}
		case reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64:
		default:
			n++
		}
		return n
	}
	assert.Zero(t, texts(reflect.TypeFor[state.Policy]()), "it holds numbers and switches only")

	r, _ := rigWithChanges(1, func(cfg *config.Config) {
		cfg.Safety.HaltFile, cfg.LLM.APIKey, cfg.TestCommand = "/home/marked/STOP", "$marked", "/home/marked/test"
	})
	data, err := json.Marshal(r.State)
	require.NoError(t, err)
	assert.NotContains(t, string(data), "marked")
}

func TestOnlySoManyDomainsAreInPlay(t *testing.T) {
	weights := map[string]float64{}
	for i := range maxDomains + 1 {
		weights[name(i)] = float64(i)
	}
	o := newRig(withDomains(weights)).survey()
	assert.Len(t, o.Domains, maxDomains)
	assert.Equal(t, name(0), o.LeftOut[0].Domain)
}
