package oodaloop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// logEntry is a decision in any of its shapes, or an entry of outcomes.json.
type logEntry struct {
	Cycle         number    `json:"cycle"`
	CycleID       number    `json:"cycle_id"`
	At            timestamp `json:"timestamp"`
	Domain        text      `json:"selected_domain"`
	OldDomain     text      `json:"domain"`
	Skill         text      `json:"selected_skill"`
	OldSkill      text      `json:"skill"`
	Score         *number   `json:"score"`
	Scores        numbers   `json:"scores"`
	Confidence    number    `json:"confidence"`
	OldConfidence number    `json:"confidence_at_decision"`
	Result        text      `json:"result"`
	ResultType    text      `json:"result_type"`
	Summary       text      `json:"orient_summary"`
	Reason        text      `json:"reason"`
	StopReason    text      `json:"stop_reason"`
	Action        text      `json:"action"`
	PR            text      `json:"pr_number"`
	Created       []struct {
		Number, Title text
	} `json:"prs_created"`
	Outcomes []struct {
		PR, Outcome text
	} `json:"pr_outcomes"`
	Processed []struct {
		Number, Action text
	} `json:"prs_processed"`
}

// takeLog takes one decision a cycle. outcomes.json speaks for the cycles that the log has dropped.
func (im *Import) takeLog(log []logEntry, ledger ledgerFile) {
	byCycle := map[int]logEntry{}
	for _, entry := range slices.Concat(load[struct{ Entries []logEntry }](im.source, "evolve/outcomes.json").Entries, log) {
		if cycle := cmp.Or(entry.Cycle, entry.CycleID).count(); cycle > 0 {
			byCycle[cycle] = entry
		} else {
			im.note("Decisions without a cycle number were left out.")
		}
	}
	if len(byCycle) > maxDecisions {
		im.note("Only the last %d of %d decisions were taken over.", maxDecisions, len(byCycle))
	}
	costs := map[int]units.Money{}
	for _, entry := range ledger.Entries {
		costs[entry.Cycle.count()] += entry.Spent.money()
	}
	for _, cycle := range last(slices.Sorted(maps.Keys(byCycle)), maxDecisions) {
		d := im.decision(byCycle[cycle])
		d.Cycle, d.Cost = cycle, costs[cycle]
		im.Decisions = append(im.Decisions, d)
		if d.Domain != "" {
			im.State.Picks = last(append(im.State.Picks, d.Domain), engine.MaxPicks)
			im.update(text(d.Domain), func(domain *state.Domain) {
				domain.LastRun, domain.Runs = later(domain.LastRun, d.EndedAt), domain.Runs+1
			})
		}
	}
	total := im.State.Totals.Spent
	for i, d := range slices.Backward(im.Decisions) {
		im.Decisions[i].TotalSpent, total = total, max(total-d.Cost, 0)
	}
}

func (im *Import) decision(e logEntry) state.Decision {
	d := state.Decision{StartedAt: e.At.by(im.now), EndedAt: e.At.by(im.now), Result: result(e), Did: e.pullRequests()}
	d.Domain = im.domain(cmp.Or(e.Domain, e.OldDomain))
	d.Skill = strings.TrimPrefix(cmp.Or(e.Skill, e.OldSkill).line(wordBytes), "/")
	d.Why = "OODA-loop chose it"
	if e.Summary != "" {
		d.Why += ": " + e.Summary.line(engine.DetailBytes)
	}
	if d.Result != state.Succeeded {
		d.Reason = cmp.Or(e.Reason, e.StopReason, "as OODA-loop recorded it").line(engine.DetailBytes)
	}
	scores := numbers{}
	maps.Copy(scores, e.Scores)
	if e.Score != nil && d.Domain != "" {
		scores[d.Domain] = *e.Score
	}
	for _, name := range last(slices.Sorted(maps.Keys(scores)), maxDomains) {
		d.Scores = append(d.Scores, state.Score{Domain: text(name).line(wordBytes), Total: float64(scores[name])})
	}
	slices.SortStableFunc(d.Scores, func(a, b state.Score) int { return cmp.Compare(b.Total, a.Total) })
	if confidence := cmp.Or(e.Confidence, e.OldConfidence); confidence > 0 && d.Domain != "" {
		d.Confidence = map[string]units.Confidence{d.Domain: confidence.confidence(units.LeastConfidence)}
	}
	return d
}

func result(e logEntry) state.Result {
	switch cmp.Or(e.Result, e.ResultType, e.Action).word() {
	case "error", "failed", "failure":
		return state.Errored
	case "skip", "skipped":
		return state.Skipped
	}
	return state.Succeeded
}

// pullRequests says, a line each, what became of an entry's pull requests.
func (e logEntry) pullRequests() (did []string) {
	say := func(number, what text) {
		did = append(did, text(fmt.Sprintf("pull request %s: %s", number, what)).line(engine.DetailBytes/2))
	}
	if e.PR != "" && len(e.Created) == 0 {
		say(e.PR, text(strings.TrimPrefix(cmp.Or(e.ResultType, "created").word(), "pr_")))
	}
	for _, pr := range e.Created {
		say(pr.Number, "created, "+pr.Title)
	}
	for _, pr := range e.Outcomes {
		say(pr.PR, pr.Outcome)
	}
	for _, pr := range e.Processed {
		say(pr.Number, pr.Action)
	}
	return last(did, maxEnded)
}
