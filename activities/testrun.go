package activities

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

// lastTests returns what check-tests remembers, and whether its result holds for a commit.
func (s *stepEnv) lastTests(commit string, now time.Time) (checktests.Memory, bool) {
	return skills.LastTests(s.home.Saved(engine.TestDomain(s.cfg), engine.CheckTests), s.cfg, commit, now)
}

// testOnce tests a draft, or a bare commit. A verdict is kept, so that no retry or later round runs it again.
func (co checkout) testOnce(ctx context.Context, in StepInput, d draft, command string) (testrun.Result, error) {
	c, s := in.Change, co.env
	if len(d.patch) == 0 && command == s.cfg.TestCommand {
		if last, holds := s.lastTests(d.Base, in.Now); holds {
			return last.Result, nil
		}
	}
	conditions := fmt.Sprintf("%q %q %q %v %#v", s.cfg.SetupCommand, s.cfg.SetupEnv, s.cfg.TestJUnitXML, s.cfg.TestTimeout, s.cfg.Sandbox)
	key, err := s.saltedID(c.ID, d.Base, d.Patch, command, conditions)
	if err != nil {
		return testrun.Result{}, err
	}
	kept := s.home.Change(c.ID, "tests", key)
	if result, _, _ := store.ReadJSON[testrun.Result](kept + ".json"); result.Verdict != "" {
		return result, nil
	}
	result, err := co.runTests(ctx, c, d, command, kept+".log")
	if err != nil || result.Verdict == state.Unknown {
		return result, err
	}
	return result, store.WriteJSON(kept+".json", result)
}

// runTests runs the tests, and notes which of the draft's new files they write to.
func (co checkout) runTests(ctx context.Context, c state.Change, d draft, command, log string) (testrun.Result, error) {
	question, err := co.env.setupQuestion(c, d, nil)
	if err != nil {
		return testrun.Result{}, err
	}
	problem, err := co.Prepare(ctx, workspace.Source{
		Commit: d.Base, Patch: d.patch, Owner: c.ID + d.Patch,
		SetupOnPatch: d.changesSetup() || c.Allowed(question.ID), Untrusted: len(d.patch) > 0 && !c.Trusted,
	})
	if err != nil || problem != "" {
		sentence, _, _ := strings.Cut(problem, "\n")
		return testrun.Result{Verdict: state.Unknown, Cause: sentence, Evidence: problem}, err
	}
	return co.Test(ctx, resolved(command, co.Commands()), log, d.newFiles()...)
}
