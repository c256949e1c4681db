package oodaloop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// raisedBy stands as the skill of every imported action. None of that name
// reports, so no report withdraws the action for not naming it.
const raisedBy = "ooda-loop"

type queueItem struct {
	ID            text            `json:"id"`
	Title         text            `json:"title"`
	Domain        text            `json:"source_domain"`
	Report        text            `json:"source_report"`
	RICE          number          `json:"rice_score"`
	EffectiveRICE number          `json:"effective_rice"`
	Files         json.RawMessage `json:"related_files"`
	Status        text            `json:"status"`
	QueuedAt      timestamp       `json:"extracted_at"`
	ApprovedAt    timestamp       `json:"approved_at"`
	DeferredUntil timestamp       `json:"deferred_until"`
	PR            text            `json:"pr_number"`
	Reason        text            `json:"reason"`
}

// queueFile is three lists, one list under "actions", or a bare list.
type queueFile []queueItem

func (q *queueFile) UnmarshalJSON(data []byte) error {
	if startsWith(data, '[') {
		return json.Unmarshal(data, (*[]queueItem)(q))
	}
	var lists struct {
		Actions, Pending, Completed []queueItem
		InProgress                  []queueItem `json:"in_progress"`
	}
	if err := json.Unmarshal(data, &lists); err != nil {
		return err
	}
	for i := range lists.InProgress {
		lists.InProgress[i].Status = "in_progress"
	}
	for i, item := range lists.Completed {
		if item.status() == state.Pending {
			lists.Completed[i].Status = "completed"
		}
	}
	*q = slices.Concat(lists.Actions, lists.Pending, lists.InProgress, lists.Completed)
	return nil
}

func (item queueItem) status() state.ActionStatus {
	switch item.Status.word() {
	case "completed", "done", "merged", "resolved":
		return state.Completed
	case "rejected", "closed", "dismissed":
		return state.Dropped
	case "failed":
		return state.GivenUp
	case "superseded", "withdrawn", "expired", "cancelled":
		return state.Withdrawn
	}
	return state.Pending
}

// approved reports whether the item itself says that a person approved it, and nothing has happened to it since.
func (im *Import) approved(item queueItem) bool {
	status := item.Status.word()
	stated := status == "approved" || status == "pending" && !item.ApprovedAt.at.IsZero()
	return stated && item.Title.line(engine.TitleBytes) != "" && item.PR == "" && !item.DeferredUntil.at.After(im.now)
}

func (im *Import) takeQueue() {
	var open, ended []queueItem
	for _, item := range load[queueFile](im.source, "evolve/action_queue.json") {
		if item.status() == state.Pending {
			open = append(open, item)
		} else {
			ended = append(ended, item)
		}
	}
	merit := func(item queueItem) number {
		if im.approved(item) {
			return 2*largest + item.rice()
		}
		return item.rice()
	}
	if len(open) > engine.MaxPending {
		im.note("The queue holds %d actions, so the %d with the lowest scores were left out.", engine.MaxPending, len(open)-engine.MaxPending)
		slices.SortStableFunc(open, func(a, b queueItem) int { return cmp.Compare(merit(b), merit(a)) })
		open = open[:engine.MaxPending]
	}
	for _, item := range slices.Concat(open, last(ended, maxEnded)) {
		im.takeAction(item)
	}
}

func (item queueItem) rice() number { return max(cmp.Or(item.RICE, item.EffectiveRICE), 0) }

func (im *Import) takeAction(item queueItem) {
	im.State.ActionCount++
	a := state.Action{
		ID: fmt.Sprintf("a%d", im.State.ActionCount), Status: item.status(), Skill: raisedBy, RICE: float64(item.rice()),
		Title:  cmp.Or(item.Title.line(engine.TitleBytes), strings.TrimSpace("Untitled action "+item.ID.line(wordBytes))),
		Domain: cmp.Or(im.domain(item.Domain), state.Implementation), QueuedAt: cmp.Or(item.QueuedAt.by(im.now), im.now),
		Asked: im.approved(item),
	}
	// Nothing says who wrote the issue behind a backlog item, so it is taken for a stranger's.
	a.Source, a.Held, a.Outsider = raisedBy+":"+a.ID, !a.Asked, a.Domain == "backlog"
	if a.Open() && item.PR != "" {
		im.note("%s has the pull request %s, which ooda does not follow: finish it by hand, then `ooda reject %[1]s`.", a.ID, item.PR.line(wordBytes))
	}
	im.State.Actions = append(im.State.Actions, a)
	im.evidence[a.Domain] = append(im.evidence[a.Domain], state.Finding{Title: a.Title, Detail: item.evidence(), Origin: a.Origin})
}

func (item queueItem) evidence() string {
	lines := []string{"Imported from OODA-loop."}
	for _, field := range []struct {
		name  string
		value text
	}{
		{"Id", item.ID}, {"Title", item.Title}, {"Status", item.Status}, {"Report", item.Report},
		{"Related files", text(item.Files)}, {"Reason", item.Reason}, {"Pull request", item.PR},
	} {
		if field.value != "" && field.value != "null" {
			lines = append(lines, field.name+": "+plain.Line(string(field.value), 5*engine.DetailBytes))
		}
	}
	return strings.Join(lines, "\n")
}
