package updatedeps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

const evidenceBytes = 4 << 10

// trial is a run of the tests in which some of a group kept their old versions.
type trial struct {
	search.Holding[*item]
	draft
	breakage Breakage
	refused  bool // the tools would not make it
}

// testGroup tests a group. If it fails, trials find the guilty, and the rest go on.
func (r *run) testGroup(ctx context.Context, whole draft, group []*item) (draft, []*item, error) {
	if r.TestCommand == "" && len(r.Project.Config.LocalChecks()) == 0 {
		return whole, group, nil // the forge's CI judges it, or a person
	}
	space, err := workspace.Open(ctx, r.Project, trialSlot)
	if err != nil {
		return draft{}, nil, err
	}
	defer func() { _ = space.Close() }()
	first := trial{draft: whole}
	if err := r.test(ctx, space, &first, 0); err != nil {
		return draft{}, nil, err
	}
	if first.Passed || first.breakage.NeedsNetwork { // for which its change asks a person
		return whole, group, nil
	}
	control := trial{Holding: search.Holding[*item]{Held: group}}
	if err := r.test(ctx, space, &control, 1); err != nil {
		return draft{}, nil, err
	}
	if !control.Passed {
		return draft{}, nil, fault.Finalf("the default branch is not green without it: %s", control.breakage.Summary)
	}
	trials := []trial{first, control}
	for {
		var holdings []search.Holding[*item]
		for _, t := range trials {
			holdings = append(holdings, t.Holding)
		}
		guilty, next := search.Guilty(group, holdings)
		if next == nil {
			return blame(guilty, trials), without(group, guilty), nil
		}
		t := trial{Holding: search.Holding[*item]{Held: next}}
		if t.draft, err = r.apply(ctx, updatesOf(without(group, next))); isRefusal(err) {
			t.refused, err = true, nil
		} else if err == nil {
			err = r.test(ctx, space, &t, len(trials))
		}
		if err != nil {
			return draft{}, nil, err
		}
		trials = append(trials, t)
	}
}

func without(group, some []*item) []*item {
	return slices.DeleteFunc(slices.Clone(group), func(it *item) bool { return slices.Contains(some, it) })
}

// blame gives each of the guilty its evidence, and returns the draft that passed without them.
func blame(guilty []*item, trials []trial) (passing draft) {
	for _, t := range trials {
		if t.Passed && len(t.Held) == len(guilty) && len(without(t.Held, guilty)) == 0 {
			passing = t.draft
		}
	}
	for _, it := range guilty {
		others := -1 // the best evidence is that of the trial which held most of the other guilty
		for _, t := range trials {
			if n := len(guilty) - len(without(guilty, t.Held)); !t.Passed && !t.refused && !slices.Contains(t.Held, it) && n > others {
				others, it.fate, it.breakage = n, breaking, t.breakage
			}
		}
	}
	return passing
}

// test runs the tests as a change's are run, failures again until chance does not explain them.
func (r *run) test(ctx context.Context, space *workspace.Workspace, t *trial, number int) error {
	run := workspace.Trial{
		Source:  workspace.Source{Commit: r.Head, Owner: rand.Text()},
		Command: r.TestCommand, Log: fmt.Sprintf("%s-trial%d.log", strings.TrimSuffix(r.LogPath, ".log"), number+1),
	}
	if len(t.patch) > 0 {
		run.Patch, run.Untrusted, run.Update = t.patch, true, &workspace.Update{Base: r.Head, Patch: t.patch}
	}
	result, err := space.Run(ctx, run)
	if err == nil && result.Verdict == state.Red && !result.BuildFailed() {
		result, err = space.Repeat(ctx, run, result, r.Flaky)
	}
	if _, ok := errors.AsType[*workspace.NeedsNetwork](err); ok {
		t.breakage = Breakage{Summary: "its setup needs the network", NeedsNetwork: true}
		return nil
	}
	t.Passed = result.Verdict == state.Green || result.NoTests() // with no tests, its change needs a person
	cause, _, _ := strings.Cut(result.Cause, "\n")
	t.breakage = Breakage{Summary: cmp.Or(cause, "the tests fail"), Evidence: result.Explain(evidenceBytes, nil)}
	if failing := result.Failing(); len(failing) > 0 && !slices.Equal(failing, []string{testrun.Unnamed}) {
		t.breakage.Summary = "it breaks " + plain.List(failing, namesBytes)
	}
	return err
}
