package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/llm"
)

const (
	mostCycles = 4 // before a change must have started
	outageWait = 30 * time.Second
)

// unsuitable says why a commit makes no bug.
type unsuitable string

func (u unsuitable) Error() string { return string(u) }

type evaluation struct {
	options
	settings settings
}

// shown is what the evaluation reads of `ooda show --json`.
type shown struct {
	Approval   state.Approval `json:"approval"`
	Usage      llm.Usage      `json:"usage"`
	Transcript string         `json:"transcript"`
}

func (e evaluation) evaluate(ctx context.Context, b bug) result {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	r := result{Bug: b.name, URL: b.url, Commit: b.commit}
	if err := e.attempt(ctx, b, &r); err != nil {
		r.Outcome, r.Detail = errored, err.Error()
		if errors.As(err, new(unsuitable)) {
			r.Outcome = skipped
		}
	}
	return r
}

func (e evaluation) project(b bug, role string) project {
	// ooda names a project after its folder, and the fix's hash is not for the author to see.
	name := b.name[:strings.LastIndex(b.name, "-")]
	return project{binary: e.binary, dir: filepath.Join(e.out, b.name, role, name)}
}

func (e evaluation) attempt(ctx context.Context, b bug, r *result) error {
	p := e.project(b, "bug")
	defer p.removeCache()
	if err := b.makeRepository(ctx, p.dir); err != nil {
		return err
	}
	upstream, err := e.testAfresh(ctx, e.project(b, "upstream"), b.clone, b.commit)
	if err != nil {
		return err
	}
	if upstream.Main.Verdict != state.Green {
		return unsuitable("with its source it is " + verdictOf(upstream))
	}
	status, err := p.watch(ctx, e.settings)
	switch {
	case err != nil:
		return err
	case status.Main.Verdict != state.Red:
		return unsuitable("without its source it is " + verdictOf(status))
	case e.checkOnly:
		r.Outcome = checked
		return nil
	}

	change, err := awaitChange(ctx, p)
	if change.ID == "" {
		return err
	}
	var details shown // what was spent counts even if the time ran out
	if failed := p.read(context.WithoutCancel(ctx), &details, "show", change.ID); err == nil {
		err = failed
	}
	if r.Usage = details.Usage; err != nil {
		return err
	}
	r.Outcome, r.Detail = outcomeOf(change, details.Approval)
	switch r.Outcome {
	case capped:
		r.NextCall, err = nextCallOf(p, change, details.Transcript)
	case fixed:
		err = e.judge(ctx, b, change.Branch, testsOf(upstream), r)
	}
	return err
}

// testAfresh tests a revision in a project of its own, of which only the log stays.
func (e evaluation) testAfresh(ctx context.Context, p project, from, revision string) (state.Status, error) {
	defer func() {
		p.removeCache()
		_ = os.RemoveAll(p.dir)
	}()
	if err := copyHistory(ctx, from, revision, p.dir); err != nil {
		return state.Status{}, err
	}
	set := maps.Clone(e.settings)
	set["search.max_minutes"] = json.RawMessage("0") // the verdict will do, without a culprit
	return p.watch(ctx, set)
}

// awaitChange returns the first change once it has ended or needs a person. Nobody answers it.
func awaitChange(ctx context.Context, p project) (change state.ChangeStatus, err error) {
	if _, err := p.ooda(ctx, "level", "3", "--propose-only", "--yes"); err != nil {
		return change, err
	}
	var status state.Status
	for cycle := 0; err == nil && len(status.Changes) == 0; cycle++ {
		if cycle == mostCycles {
			return change, fmt.Errorf("no change started. %s", strings.Join(append(status.ForYou, status.Warnings...), " "))
		}
		status, err = p.cycle(ctx, "1")
	}
	for err == nil && status.Changes[0].WaitsFor == state.ForRemote {
		select {
		case <-ctx.Done():
		case <-time.After(outageWait):
		}
		status, err = p.cycle(ctx, "0")
	}
	if err != nil {
		err = errors.Join(err, p.read(context.WithoutCancel(ctx), &status, "status"))
	}
	if len(status.Changes) > 0 {
		change = status.Changes[0]
	}
	return change, err
}

// outcomeOf says how far a change came. A proposal has yet to be judged.
func outcomeOf(change state.ChangeStatus, approval state.Approval) (outcome, string) {
	switch {
	case approval.Kind == state.ApproveMerge:
		return fixed, ""
	case approval.Kind == state.ApproveBudget:
		return capped, approval.Summary
	case approval.Kind != "":
		return permission, approval.Summary
	case change.Open:
		return errored, change.Detail
	case change.Status == string(state.Abandoned): // with nobody to answer, only its author can end it so
		return gaveUp, change.Detail
	}
	return notFixed, change.Detail
}

// judge holds a proposal against the upstream's tests.
func (e evaluation) judge(ctx context.Context, b bug, branch string, upstream state.Tests, r *result) (err error) {
	dir := e.project(b, "bug").dir
	if r.Subject, err = git(ctx, dir, "log", "--max-count=1", "--format=%s", branch, "--"); err != nil {
		return err
	}
	edited, err := changedTests(ctx, dir, "main", branch, "--diff-filter=a")
	if err != nil || len(edited) > 0 {
		r.Outcome, r.Detail = notFixed, "it edits "+strings.Join(edited, ", ")
		return err
	}
	status, err := e.testAfresh(ctx, e.project(b, "proposal"), dir, branch)
	switch passed := testsOf(status).Passed; {
	case status.Main.Verdict != state.Green:
		r.Outcome, r.Detail = notFixed, "a fresh copy is "+verdictOf(status)
	case passed < upstream.Passed:
		r.Outcome, r.Detail = notFixed, fmt.Sprintf("%d tests pass, and upstream %d", passed, upstream.Passed)
	}
	return err
}

func verdictOf(status state.Status) string {
	return strings.TrimSuffix(fmt.Sprint(status.Main.Verdict, ": ", status.Main.Cause), ": ")
}
