package activities

import (
	"context"
	"errors"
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
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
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
				return ends(state.Failed, trial.why(c.ID)), nil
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

// why words the refusal for the operator, and says where the tests' logs are if they ran.
func (t trial) why(change string) string {
	if t.Proof.Tests == nil {
		return t.red
	}
	logs := fmt.Sprintf(" (logs: changes/%s/tests in the state folder)", change)
	return plain.Line(t.red, reasonBytes-len(logs)) + logs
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
	if resolved(command, d.suites.Commands) == "" {
		return t, nil
	}
	if t.Ask, err = s.askForSetup(c, d); err != nil || t.Ask.ID != "" {
		return t, err
	}
	base, err := b.testOnce(ctx, in, draft{Version: state.Version{Base: v.Base, Head: v.Base}}, command)
	if err != nil {
		return t, err
	}
	mends := c.Action.MendsTests && s.cfg.TestSource != config.TestsForge
	if mends && base.Counts.Green {
		return trial{Tested: ends(state.Superseded, "the tests are green without it")}, nil
	}
	head, err := b.testOnce(ctx, in, d, command)
	if needs, ok := errors.AsType[*workspace.NeedsNetwork](err); ok {
		t.Ask, err = s.setupQuestion(c, d, needs.Files)
		return t, err
	}
	if err != nil {
		return t, err
	}
	// Only the operator can mend the set-up, but a person may well merge into a project that has no tests.
	if head.Verdict == state.Unknown && base.Verdict == state.Unknown && !head.NoTests() && !base.NoTests() {
		return t, fault.Finalf("%s", head.Cause)
	}
	var earlier []testrun.Test
	if last, _ := s.lastTests(v.Base, in.Now); command == s.cfg.TestCommand {
		earlier = last.Known()
	}
	comparison := testrun.Compare(base, head, earlier)
	t.Proof, t.red, t.evidence = proofOf(d.Version, head, comparison), refusal(head, comparison, mends), head.Evidence
	t.Proof.Litter = s.litter(in, head.Rewritten)
	return t, s.keepLostTests(c.ID, t.Proof, comparison)
}

const shownFailures = 10

func proofOf(v state.Version, head testrun.Result, c testrun.Comparison) state.Proof {
	return state.Proof{
		Version: v, Tests: &head.Counts, Verdict: head.Verdict, StillRed: head.Verdict == state.Red, FewerTests: len(c.Lost) > 0,
	}
}

// keepLostTests puts their names on disk, since a change's record has no room for them.
func (s *site) keepLostTests(change string, proof state.Proof, c testrun.Comparison) error {
	if !proof.FewerTests {
		return nil
	}
	return store.WriteJSON(s.lostTestsFile(change, proof), c.LostNames())
}

func (s *site) lostTestsFile(change string, proof state.Proof) string {
	return s.folder.Change(change, "tests", "lost-"+proof.Head+".json")
}

// lostTests names them in a few words, or not at all if the file is gone.
func (s *site) lostTests(c state.Change) string {
	lost, _, _ := store.ReadJSON[[]string](s.lostTestsFile(c.ID, c.Proof))
	if len(lost) > 0 {
		lost[0] = plain.Line(lost[0], titleBytes)
	}
	return firstFew(lost, 1)
}

// refusal says why a version is not worth proposing, or "". What only needs a person is no reason.
func refusal(head testrun.Result, c testrun.Comparison, mends bool) string {
	switch {
	case head.Verdict == state.Unknown && !head.NoTests():
		return "the tests no longer run: " + head.Cause
	case len(c.NewFailures) > 0:
		return "it makes tests fail: " + firstFew(c.NewFailures, shownFailures)
	case mends && len(c.Mended) == 0 && head.Verdict == state.Red:
		return "it mends none of the failing tests"
	}
	return ""
}

func firstFew(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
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
	if !d.changesSetup() || c.Trusted || d.suites.Setup == "" {
		return state.Approval{}, nil
	}
	if len(names) == 0 {
		names = []string{"the tests, which now need `" + plain.Line(d.suites.Setup, reasonBytes/4) + "`"}
	}
	question, err := s.setupQuestion(c, d, names)
	if err != nil || c.Allowed(question.ID) {
		return state.Approval{}, err
	}
	return question, nil
}

// setupQuestion has one id for a patch, whichever of its files it names.
func (s *site) setupQuestion(c state.Change, d draft, names []string) (state.Approval, error) {
	thing, err := s.seal(c.ID, d.Patch)
	return engine.Ask(c.ID, state.ApproveSetup, thing,
		fmt.Sprintf("Run setup, with the network, on the model's edit of %s?", firstFew(names, shownFailures))), err
}
