package console

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/workspace"
)

// longestGap is how many untried commits in a row are each drawn.
const longestGap = 3

type incidentView struct {
	frame
	state.Incident
	Search  *state.Search
	Commits []commitRow
	Held    []heldRow
	Trials  int
	Undo    []string
	Changes []state.ChangeStatus
}

// commitRow is a commit with its trials, or else a number of commits that had none.
type commitRow struct {
	git.CommitInfo
	Outcome search.Outcome // empty if it was not tried
	Blame   state.BlameKind
	Trials  []trialMark
	Skipped int
}

// heldRow is the trials of the head with some packages kept at their old versions.
type heldRow struct {
	Packages string
	Trials   []trialMark
}

type trialMark struct {
	Number  int
	Outcome search.Outcome
	Why     string
	Took    time.Duration
}

func incidentPage(v *request) (string, any, error) {
	incidents, err := v.project.Home.Incidents()
	if err != nil {
		return "", nil, err
	}
	if open := v.state.Incident; open != nil {
		incidents = append(incidents, *open)
	}
	incident := state.Find(incidents, func(i state.Incident) bool { return i.Page() == "incident/"+v.PathValue("id") })
	if incident == nil {
		return "", nil, errNotFound
	}
	trials, err := v.project.Home.IncidentTrials(*incident)
	view := incidentView{frame: v.titled("", "Incident of "+when(incident.Start)), Incident: *incident, Trials: len(trials)}
	view.Commits = drawCommits(*incident, trials, v.ancestry(v.Context(), trials))
	view.Held = drawHeld(*incident, trials)
	if incident.End.IsZero() {
		view.Search, view.Undo = v.state.Search, engine.RevertCommands(v.status)
	}
	for _, c := range v.state.Changes {
		if c.Action.MendsTests && !c.StartedAt.Before(incident.Start) && (incident.End.IsZero() || c.StartedAt.Before(incident.End)) {
			view.Changes = append(view.Changes, c.Status())
		}
	}
	return "incident", view, err
}

// ancestry lists the newest head that was searched and its ancestors. It is empty once git has lost them.
func (v *request) ancestry(ctx context.Context, trials []search.Trial) (log []git.CommitInfo) {
	if len(trials) == 0 {
		return nil
	}
	head := state.Find(trials, func(t search.Trial) bool { return t.Search == trials[len(trials)-1].Search }).Commit
	if cache, err := workspace.CacheDir(v.project.Dir); err == nil { // a hosted project's own clone may be far behind
		log, _ = git.CheckoutLog(ctx, filepath.Join(cache, workspace.Search), head, search.MaxCommits)
	}
	if len(log) == 0 {
		if repo, err := git.Open(ctx, v.project.Dir); err == nil {
			log, _ = repo.Log(ctx, "", head, search.MaxCommits)
		}
	}
	for len(log) > 0 && !slices.ContainsFunc(trials, func(t search.Trial) bool { return t.Commit == log[len(log)-1].SHA }) {
		log = log[:len(log)-1]
	}
	redact := v.project.Vault().Redact
	for i := range log {
		log[i].Subject = redact(log[i].Subject)
	}
	return log
}

// drawCommits puts each trial beside its commit, newest commit first.
func drawCommits(incident state.Incident, trials []search.Trial, log []git.CommitInfo) (rows []commitRow) {
	for _, commit := range log {
		rows = append(rows, commitRow{CommitInfo: commit})
	}
	for n, trial := range trials {
		if len(trial.Held) > 0 { // it says nothing of the commit as it is
			continue
		}
		mark := markOf(n, trial, incident)
		at := slices.IndexFunc(rows, func(row commitRow) bool { return row.SHA == trial.Commit })
		if at < 0 { // a search closes in from both ends, so each new commit lies just above the newest that has passed
			if at = slices.IndexFunc(rows, func(row commitRow) bool { return row.Outcome == search.Passed }); at < 0 {
				at = len(rows)
			}
			rows = slices.Insert(rows, at, commitRow{CommitInfo: git.CommitInfo{SHA: trial.Commit}})
		}
		if rows[at].Trials = append(rows[at].Trials, mark); rows[at].Outcome != search.Passed { // a failure may be chance
			rows[at].Outcome = mark.Outcome
		}
	}
	for _, blame := range incident.Blames {
		for i, row := range rows {
			if !slices.Contains(blame.Commits, row.SHA) {
				continue
			}
			if rows[i].Blame = state.Suspect; blame.Kind != state.Range {
				rows[i].Blame, rows[i].Subject, rows[i].Author = blame.Kind, blame.Subject, blame.Author
			}
		}
	}
	return foldGaps(rows)
}

func drawHeld(incident state.Incident, trials []search.Trial) (rows []heldRow) {
	for n, trial := range trials {
		if len(trial.Held) == 0 {
			continue
		}
		var names []string
		for _, release := range trial.Held {
			names = append(names, release.Name+" "+release.From)
		}
		slices.Sort(names)
		packages := plain.List(names, engine.DetailBytes)
		at := slices.IndexFunc(rows, func(row heldRow) bool { return row.Packages == packages })
		if at < 0 {
			at, rows = len(rows), append(rows, heldRow{Packages: packages})
		}
		rows[at].Trials = append(rows[at].Trials, markOf(n, trial, incident))
	}
	return rows
}

func markOf(n int, trial search.Trial, incident state.Incident) trialMark {
	return trialMark{n + 1, outcomeOf(trial, incident.Tests), trial.Why, trial.Took.Round(10 * time.Millisecond)}
}

// outcomeOf sums a trial up for the incident's tests, or for all if it has a word on none of those.
func outcomeOf(trial search.Trial, tests []string) search.Outcome {
	var outcomes []search.Outcome
	for _, test := range tests {
		if outcome := trial.Outcomes[test]; outcome != "" {
			outcomes = append(outcomes, outcome)
		}
	}
	if len(outcomes) == 0 {
		outcomes = slices.Collect(maps.Values(trial.Outcomes))
	}
	for _, worst := range []search.Outcome{search.Failed, search.Blocked, search.Passed, search.Absent} {
		if slices.Contains(outcomes, worst) {
			return worst
		}
	}
	if trial.Green {
		return search.Passed
	}
	return search.Blocked
}

func foldGaps(rows []commitRow) (folded []commitRow) {
	for len(rows) > 0 {
		gap := slices.IndexFunc(rows, func(row commitRow) bool { return row.Outcome != "" || row.Blame != "" })
		if gap > longestGap {
			folded, rows = append(folded, commitRow{Skipped: gap}), rows[gap:]
		}
		folded, rows = append(folded, rows[0]), rows[1:]
	}
	return folded
}
