package activities

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/testrun"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// Tested is our own judgement of a change's work.
type Tested struct {
	Next    state.Stage    `json:"next,omitempty"`
	Work    state.Version  `json:"work,omitzero"` // set when the change goes on from another version
	Proof   state.Proof    `json:"proof,omitzero"`
	Tries   int            `json:"tries,omitempty"` // 1 when a red run goes back to the model
	Ask     state.Approval `json:"ask,omitzero"`
	Outcome state.Outcome  `json:"outcome,omitempty"` // when Next is Closing
	Why     string         `json:"why,omitempty"`
	Took    time.Duration  `json:"took_ns,omitempty"`
}

func ends(outcome state.Outcome, why string) Tested {
	return Tested{Next: state.Closing, Outcome: outcome, Why: plain.Line(why, reasonBytes)}
}

// judging runs one judgement in the time of its round.
func judging(ctx context.Context, a *Activities, in Step, judge func(context.Context, *site) (Tested, error)) (Tested, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (tested Tested, err error) {
		took, over, err := s.inRound(ctx, in.Change.Worked, func(ctx context.Context) (err error) {
			tested, err = judge(ctx, s)
			return err
		})
		if over != "" {
			tested = ends(state.Failed, over)
		}
		tested.Took = took
		return tested, err
	})
}

// Test runs the configured tests on the work, in a checkout that the model has never touched.
func (a *Activities) Test(ctx context.Context, in Step) (Tested, error) {
	return judging(ctx, a, in, func(ctx context.Context, s *site) (Tested, error) {
		c := in.Change
		if c.Work.Patch == "" || c.Work.Patch == c.Pushed.Patch && c.Work.Base == c.Pushed.Base {
			return ends(state.Failed, "it made no edit. "+s.lastWords(in)), nil
		}
		return atBench(ctx, s, slotVerify, []string{c.Work.Base}, func(b bench) (Tested, error) {
			trial, err := b.try(ctx, in, c.Work)
			switch again := !c.Scripted && c.Tries+1 < engine.MaxRounds; {
			case err != nil || trial.Next != "" || trial.Ask.ID != "":
				return trial.Tested, err
			case trial.red != "" && again || trial.Proof.StillRed && c.Action.MendsTests && again:
				return Tested{Next: state.Writing, Tries: 1}, s.tell(in, "tests", trial.message())
			case trial.red != "":
				return ends(state.Failed, trial.red), nil
			}
			return Tested{Next: state.Proposing, Proof: trial.Proof}, nil
		})
	})
}

// trial is the result of testing one version against its base.
type trial struct {
	Tested
	red, evidence string
}

func (t trial) message() string {
	if t.red == "" {
		t.red = "some of the tests that it is meant to mend still fail"
	}
	return devcycle.TestsFailed(t.red, t.evidence)
}

// testCommand is what we run on a change. Where the forge's CI judges, that is only the quick command, if any.
func (s *site) testCommand() string {
	if s.cfg.TestSource == config.TestsForge {
		return s.cfg.TestCommandQuick
	}
	return s.cfg.TestCommand
}

func (b bench) try(ctx context.Context, in Step, v state.Version) (t trial, err error) {
	c, s := in.Change, b.site
	d, err := b.draft(ctx, in, v, "")
	if err != nil {
		return t, err
	}
	if leak := s.leak(d); leak != "" {
		return trial{Tested: ends(state.Failed, leak)}, nil
	}
	if file := unresolved(d.files); file != "" {
		return trial{red: file + " still holds conflict markers"}, nil
	}
	t.Proof.Version = d.Version
	command := s.testCommand()
	if command == "" {
		return t, nil
	}
	if t.Ask, err = s.askForSetup(c, d); err != nil || t.Ask.ID != "" {
		return t, err
	}
	base, err := b.results(ctx, in, draft{Version: state.Version{Base: v.Base, Head: v.Base}}, command)
	if err != nil {
		return t, err
	}
	mends := c.Action.MendsTests && s.cfg.TestSource != config.TestsForge
	if mends && base.Counts.Green {
		return trial{Tested: ends(state.Superseded, "the tests are green without it")}, nil
	}
	head, err := b.testOnce(ctx, in, d, command)
	if err != nil {
		return t, err
	}
	if head.Setup != "" && base.Setup != "" {
		return t, fault.Finalf("%s", head.Setup)
	}
	comparison := testrun.Compare(base, head.Result)
	t.Proof.Litter = s.litter(in, head.Rewritten)
	t.Proof.Tests, t.Proof.StillRed, t.Proof.FewerTests = &head.Counts, !head.Counts.Green, comparison.FewerTests
	switch t.evidence = head.Evidence; {
	case head.Setup != "":
		t.red = "the tests no longer run: " + head.Setup
	case len(comparison.NewFailures) > 0:
		t.red = "it makes tests fail: " + strings.Join(comparison.NewFailures[:min(len(comparison.NewFailures), 10)], ", ")
	case mends && len(comparison.Mended) == 0 && !head.Counts.Green:
		t.red = "it mends none of the failing tests"
	}
	return t, nil
}

func unresolved(files []safety.FileChange) string {
	for _, f := range files {
		if slices.ContainsFunc(f.AddedLines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }) {
			return f.Path
		}
	}
	return ""
}

// askForSetup returns the question that must be answered before setup, which
// has the network, sees a model's edit of a manifest. A manifest can run any
// file, so the answer holds for the whole patch and for no other.
func (s *site) askForSetup(c state.Change, d draft) (state.Approval, error) {
	var names []string
	for _, f := range d.files {
		if safety.TouchesManifest([]safety.FileChange{f}) {
			names = append(names, f.Path)
		}
	}
	if len(names) == 0 || c.Trusted || s.cfg.SetupCommand == "" {
		return state.Approval{}, nil
	}
	thing, err := s.seal(c.ID, d.Patch)
	question := engine.Ask(c.ID, state.ApproveSetup, thing,
		fmt.Sprintf("Run setup, with the network, on the model's edit of %s?", strings.Join(names, ", ")))
	if err != nil || c.Allowed(question.ID) {
		return state.Approval{}, err
	}
	return question, nil
}
