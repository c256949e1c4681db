package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

const (
	// messageWait is how long the news of a red branch waits for its culprit.
	messageWait = 5 * time.Minute
	// searching is Told.Blames after a message that went out before the search had ended.
	searching = "searching"
	// untold is Told.Tests after a message was lost, so that it is sent again.
	untold = "untold"
	// keyIncident marks a notice as the news of a red branch.
	keyIncident = "incident"
)

// updateIncident takes in a red verdict. A search that is under way leaves what the last one found.
func (p update) updateIncident(r state.Report) {
	if p.Incident == nil {
		p.Incident = &state.Incident{Start: p.now, Commit: r.Commit}
	}
	if r.Commit == p.Branch.Head { // so any fix that was merged has not mended it
		p.Incident.Remedy = ""
	}
	if r.Breakage != nil && (p.Search == nil || !p.Incident.Explained()) {
		p.Incident.Breakage = *r.Breakage
	}
}

// retractIncident takes back a red verdict that further trials have not borne out, if nobody has heard of it.
func (p update) retractIncident(commit string) {
	if i := p.Incident; i != nil && i.Commit == commit && p.Told.Tests == "" {
		p.Incident, p.Told, p.Alerts = nil, state.Told{}, slices.DeleteFunc(p.Alerts, isRed)
	}
}

// endIncident closes the incident at a green commit, and returns its story in a sentence.
func (p update) endIncident(commit string, testsGone bool) string {
	i := p.Incident
	if i == nil {
		return ""
	}
	p.Incident, p.Told, i.End = nil, state.Told{}, p.now
	switch {
	case i.Remedy != "":
	case testsGone:
		i.Remedy = "skipping or removing the failing tests"
	case commit == i.Commit:
		i.Remedy = "nothing: the same commit passes now"
	default:
		i.Remedy = fmt.Sprintf("a commit up to %.7s", commit)
	}
	p.record(i.Entry())
	return fmt.Sprintf("It was red for %s, at a cost of %s. Mended by %s.", FormatDuration(i.End.Sub(i.Start)), i.Cost, i.Remedy)
}

// tellOfIncident sends what is new of a red branch, in one message if the search is quick enough.
func (p update) tellOfIncident() {
	i, red := p.Incident, state.Find(p.Alerts, isRed)
	if i == nil {
		return
	}
	if red == nil {
		p.Told.Due = time.Time{}
		return
	}
	tests, blames := Digest(red.Subject), blamesDigest(i.Breakage)
	title := "Tests are red"
	switch {
	case p.Search != nil && tests != p.Told.Tests:
		if p.Told.Due = cmp.Or(p.Told.Due, p.now.Add(messageWait)); p.now.Before(p.Told.Due) {
			return
		}
		blames = searching
	case tests != p.Told.Tests:
	case p.Search != nil, blames == p.Told.Blames, !i.Explained() && p.Told.Blames != searching:
		p.Told.Due = time.Time{}
		return
	case len(i.Blames) > 0 && i.Blames[0].Kind == state.Culprit, len(i.Releases) > 0 && i.Releases[0].Kind == state.Culprit:
		title = "Culprit found"
	default:
		title = "No culprit was proved"
	}
	p.Told, p.Branch.Alerted = state.Told{Tests: tests, Blames: blames}, true
	p.send(state.Notice{Title: title, Body: p.incidentMessage(red.Detail), Page: i.Page(), Needs: []string{keyIncident}})
}

// blamesDigest leaves out a range's newest commit, which may move with the head, and the version that a package has reached.
func blamesDigest(breakage state.Breakage) string {
	var parts []string
	for _, b := range breakage.Releases {
		parts = append(parts, string(b.Kind))
		for _, r := range b.Releases {
			parts = append(parts, r.Name, r.From)
		}
	}
	for _, b := range breakage.Blames {
		if parts = append(parts, string(b.Kind), b.Passes); b.Kind != state.Range {
			parts = append(parts, b.Commits[0])
		}
	}
	return Digest(parts...)
}

func (p update) incidentMessage(failing string) string {
	i := p.Incident
	var parts []string
	if p.Search == nil {
		parts = BlameLines(i.Breakage)
	}
	parts = append(parts, failing, i.Assertion)
	if b := p.Branch; b.Head != "" && b.Head != b.Tested {
		parts = append(parts, fmt.Sprintf("The branch has moved on to %.7s, which is not tested yet.", b.Head))
	}
	switch needs := redNeeds(p.State); {
	case p.Search != nil:
		parts = append(parts, "The search for the culprit goes on.")
	case len(needs) > 0 && !needs[0].Due.After(p.now) && p.Policy.Notifies: // which then needs no message of its own
		p.markTold(needs[0])
		parts = append(parts, plain.JSONLine(nextStepWhenRed(p.State), DetailBytes))
	default:
		parts = append(parts, strings.TrimSpace(howToUndo(p.State)))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// BlameLines says which commits or releases broke the tests, and how well that is proved.
func BlameLines(b state.Breakage) (lines []string) {
	for _, blame := range b.Blames {
		lead := map[state.BlameKind]string{state.Culprit: "Culprit:", state.Suspect: "Suspect:", state.Range: "The culprit is"}[blame.Kind]
		line := fmt.Sprintf("%s %s", lead, blame)
		if blame.Merge != "" {
			line += fmt.Sprintf(", which %.7s merged", blame.Merge)
		}
		if len(b.Blames) > 1 {
			line += ", for " + plain.List(blame.Tests, TitleBytes)
		}
		lines = append(lines, fmt.Sprintf("%s: %s.", line, blame.Why))
	}
	for _, blame := range b.Releases {
		lines = append(lines, fmt.Sprintf("Upstream: %s: %s.", blame.Claim(), blame.Why))
	}
	if len(lines) == 0 && b.NoBlame != "" {
		return []string{"No commit is blamed: " + b.NoBlame + "."}
	}
	return lines
}

// RevertCommands returns the git commands that undo an incident's culprits and suspects, unless ooda
// proposes that itself or has found nothing to undo.
func RevertCommands(s state.Status) (commands []string) {
	if s.Incident == nil {
		return nil
	}
	for _, blame := range s.Incident.Blames {
		ours := slices.ContainsFunc(s.Actions, func(a state.Action) bool {
			return a.Reverts == blame.Commits[0] && (a.Open() || a.Status == state.Withdrawn)
		})
		if blame.Kind != state.Range && (!ours || s.Level < config.Autonomous) {
			commands = append(commands, blame.RevertCommand())
		}
	}
	return commands
}
