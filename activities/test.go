package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// timedTest runs a step that tests a change, in what is left of its round's time. If the
// work is to go back to the model, the step's feedback is left for it under key.
func timedTest(ctx context.Context, a *Activities, in StepInput, key string, test func(context.Context, *stepEnv) (testOutcome, error)) (engine.TestResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (engine.TestResult, error) {
		var t testOutcome
		took, over, err := s.withRoundTimeout(ctx, in.Change.Worked, func(ctx context.Context) (err error) {
			t, err = test(ctx, s)
			return err
		})
		if over != "" {
			t = fatal(over)
		}
		if t.Took, t.Failure = took, plain.Line(t.Failure, reasonBytes); err == nil && engine.NeedsEdit(&in.Change, t.TestResult) {
			err = s.tellModel(in, key, t.feedback)
		}
		return t.TestResult, err
	})
}

// Test runs the configured tests on the work, in a checkout that the model has never touched.
func (a *Activities) Test(ctx context.Context, in StepInput) (engine.TestResult, error) {
	return timedTest(ctx, a, in, "tests", func(ctx context.Context, s *stepEnv) (testOutcome, error) {
		c := in.Change
		if c.Work.Patch == "" || engine.AsProposed(&c) {
			return s.noEdit(in), nil
		}
		t, err := withCheckout(ctx, s, slotVerify, []string{c.Work.Base}, func(co checkout) (testOutcome, error) { return co.testWork(ctx, in) })
		if _, stuck := errors.AsType[untestableBase](err); stuck {
			t, err = s.testOnNewerBase(ctx, in, err)
		}
		if t.Unchanged = cmp.Or(t.Patch, t.Rebased.Patch, c.Work.Patch) == c.Tried; err != nil || t.Failure == "" {
			return t, err
		}
		if t.Unchanged {
			t.Failure = fmt.Sprintf("%s. The author left it so: %s", t.Failure, s.lastWords(in))
		}
		return t, store.WriteFile(s.home.Change(c.ID, failedRunFile), []byte(t.output))
	})
}

// untestableBase says that the tests can judge neither a change nor its base.
type untestableBase struct{ error }

func (e untestableBase) Unwrap() error { return e.error }

// testOnNewerBase moves the work to the default branch's head, where a commit such as a pin
// may have made the tests run again. If it cannot be moved, the error is cause.
func (s *stepEnv) testOnNewerBase(ctx context.Context, in StepInput, cause error) (testOutcome, error) {
	work := in.Change.Work
	head, err := s.defaultHead(ctx)
	if err != nil || head == work.Base {
		return testOutcome{}, cmp.Or(err, cause)
	}
	return withCheckout(ctx, s, slotVerify, []string{work.Base, head}, func(co checkout) (testOutcome, error) {
		moved, conflicts, err := co.rebase(ctx, in, work, head)
		switch {
		case err != nil || len(conflicts) > 0:
			return testOutcome{}, cmp.Or(err, cause)
		case moved.Patch == "":
			return obsolete(alreadyThere), nil
		}
		in.Change.Work = moved
		t, err := co.testWork(ctx, in)
		t.Rebased = moved
		return t, err
	})
}

// testOutcome is a test result, with the feedback for the model, which is too long for history.
type testOutcome struct {
	engine.TestResult
	feedback string
	output   string   // of the tests that failed
	written  []string // the watched files that the tests wrote to
}

func fatal(why string) testOutcome {
	return testOutcome{TestResult: engine.TestResult{Fatal: plain.Line(why, reasonBytes)}}
}

func obsolete(why string) testOutcome {
	return testOutcome{TestResult: engine.TestResult{Obsolete: why}}
}

// testCommand is what we run on a change. Where the forge's CI judges, that is only the quick command, if any.
func (s *stepEnv) testCommand() string {
	if s.cfg.TestSource == config.TestsForge {
		return s.cfg.TestCommandQuick
	}
	return s.cfg.TestCommand
}

// mustMend reports whether our own runs have to show that a change mends failing tests.
func (s *stepEnv) mustMend(c state.Change) bool {
	return c.Action.MendsTests && s.cfg.TestSource != config.TestsForge
}

func (co checkout) testVersion(ctx context.Context, in StepInput, v state.Version) (testOutcome, error) {
	d, err := co.makeDraft(ctx, in, v, "")
	if err != nil {
		return testOutcome{}, err
	}
	return co.testDraft(ctx, in, d)
}

func (co checkout) testDraft(ctx context.Context, in StepInput, d draft) (t testOutcome, err error) {
	c, s := in.Change, co.env
	if leak := s.blockReason(d); leak != "" {
		return fatal(leak), nil
	}
	if file := fileWithConflict(d.files); file != "" {
		t.Failure = file + " still holds conflict markers"
		t.feedback = devcycle.TestsFailed(t.Failure, "")
		return t, nil
	}
	if t.Failure, err = co.undoesUpdate(ctx, in, d); t.Failure != "" || err != nil {
		t.feedback = devcycle.TestsFailed(t.Failure, "")
		return t, err
	}
	t.Proof.Version = d.Version
	command := s.testCommand()
	if resolved(command, d.suites.Commands) == "" && len(s.cfg.LocalChecks()) == 0 {
		return t, nil
	}
	if t.Ask, err = s.askForSetup(c, d); err != nil || t.Ask.ID != "" {
		return t, err
	}
	base, err := co.testOnce(ctx, in, bareCommit(d.Base), command)
	if err != nil {
		return t, err
	}
	mends := s.mustMend(c)
	if mends && base.Counts.Green {
		return obsolete("the tests are green without it"), nil
	}
	head, err := co.testOnce(ctx, in, d, command)
	if needs, ok := errors.AsType[*workspace.NeedsNetwork](err); ok {
		t.Ask, err = s.setupQuestion(c, d, needs.Files)
		return t, err
	}
	mendsSetup := mends && base.Doubt() != ""
	if err == nil {
		base, err = co.control(ctx, c, d.Base, command, base, head)
	}
	if err != nil {
		return t, err
	}
	// Only the operator can mend the set-up, but a person may well merge into a project that has no tests.
	if head.Doubt() != "" && base.Doubt() != "" && !head.NoTests() && !base.NoTests() && !mendsSetup {
		return t, untestableBase{&fault.Final{Reason: head.Doubt()}}
	}
	return co.judge(ctx, in, d, base, head)
}

// judge compares a draft's run with its base's, and has a fix prove that it is one.
func (co checkout) judge(ctx context.Context, in StepInput, d draft, base, head testrun.Result) (t testOutcome, err error) {
	c, s := in.Change, co.env
	command, mends := s.testCommand(), s.mustMend(c)
	var earlier []testrun.Test
	if last, _ := s.lastTests(d.Base, in.Now); command == s.cfg.TestCommand {
		earlier = last.Known()
	}
	comparison := testrun.Compare(base, head, earlier)
	dropped := len(comparison.LostFailures()) > 0 // which needs a person, and is how a revert undoes a test that was added failing
	t.Proof, t.Failure = proofOf(d.Version, head, comparison), failureOf(head, comparison, mends && (!dropped || c.Action.Reverts == ""))
	if c.Action.Undoes != "" && head.Verdict == state.Red { // as the revert of a fix must be; whoever asked for it decides
		t.Failure = ""
	}
	if t.Failure == "" && mends && !dropped {
		switch proved, err := s.failsWithout(ctx, c, d.Base, base, head, command); {
		case err != nil:
			return t, err
		case !proved && head.Verdict == state.Red:
			t.Failure = mendsNone
		case !proved && head.Verdict == state.Green:
			return obsolete("the tests pass without it too"), nil
		}
	}
	if t.Failure == "" && !mends {
		var failed testOutcome
		if t.Proof.FlakeRuns, failed, err = co.proveFlakesMended(ctx, c, d, command); err != nil || failed.Failure != "" {
			return failed, err
		}
	}
	t.output = head.Explain(devcycle.EvidenceBytes, comparison.NewFailures)
	t.feedback = devcycle.TestsFailed(cmp.Or(t.Failure, "some of the tests that it is meant to mend still fail"), t.output)
	if t.Failure != "" {
		t.Failure = fmt.Sprintf("%s (logs: changes/%s/tests in the state folder)", plain.Line(t.Failure, reasonBytes/2), c.ID)
	}
	t.written, t.Proof.TestOutput = head.Rewritten, s.testOutputFile(in, d, head.Rewritten)
	return t, s.keepLostTests(c.ID, t.Proof, comparison)
}

const (
	namesBytes = 300
	mendsNone  = "it mends none of the failing tests"
)

func proofOf(v state.Version, head testrun.Result, c testrun.Comparison) state.TestEvidence {
	return state.TestEvidence{
		Version: v, Tests: &head.Counts, Verdict: head.Verdict, StillRed: head.Verdict == state.Red, FewerTests: len(c.Lost) > 0,
	}
}

// keepLostTests puts their names on disk, since a change's record has no room for them.
func (s *stepEnv) keepLostTests(change string, proof state.TestEvidence, c testrun.Comparison) error {
	if !proof.FewerTests {
		return nil
	}
	return store.WriteJSON(s.lostTestsFile(change, proof), c.LostNames())
}

func (s *stepEnv) lostTestsFile(change string, proof state.TestEvidence) string {
	return s.home.Change(change, "tests", "lost-"+proof.Head+".json")
}

// lostTests names them in a few words, or not at all if the file is gone.
func (s *stepEnv) lostTests(c state.Change) string {
	lost, _, _ := store.ReadJSON[[]string](s.lostTestsFile(c.ID, c.Proof))
	return plain.List(lost, titleBytes)
}

// failureOf says why a version is not worth proposing, or "". What only needs a person is no reason.
func failureOf(head testrun.Result, c testrun.Comparison, mends bool) string {
	switch {
	case head.Verdict == state.Unknown && !head.NoTests():
		return "the tests no longer run: " + head.Cause
	case len(c.NewFailures) > 0:
		return "it makes tests fail: " + plain.List(c.NewFailures, namesBytes)
	case mends && len(c.Mended) == 0 && head.Verdict == state.Red:
		return mendsNone
	}
	return ""
}

func fileWithConflict(files []diff.File) string {
	for _, f := range files {
		if slices.ContainsFunc(f.AddedLines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }) {
			return f.Path
		}
	}
	return ""
}
