package activities

import (
	"context"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
)

// testRun is a verdict, and the draft's new files that the tests themselves wrote to.
type testRun struct {
	testrun.Result
	Rewritten []string `json:"rewritten,omitempty"`
}

// results is the verdict alone.
func (b bench) results(ctx context.Context, in Step, d draft, command string) (testrun.Result, error) {
	run, err := b.testOnce(ctx, in, d, command)
	return run.Result, err
}

// testOnce tests a draft, or a bare commit. A verdict is kept, so that no retry or later round runs it again.
func (b bench) testOnce(ctx context.Context, in Step, d draft, command string) (testRun, error) {
	c, s := in.Change, b.site
	if len(d.patch) == 0 && command == s.cfg.TestCommand {
		if known, ok := skills.LastTests(s.folder.Saved(c.Action.Domain, engine.CheckTests), s.cfg, d.Base, in.Now); ok {
			return testRun{Result: known}, nil
		}
	}
	conditions := fmt.Sprintf("%q %q %q %v %#v", s.cfg.SetupCommand, s.cfg.SetupEnv, s.cfg.TestJUnitXML, s.cfg.TestTimeout, s.cfg.Sandbox)
	key, err := s.seal(c.ID, d.Base, d.Patch, command, conditions)
	if err != nil {
		return testRun{}, err
	}
	kept := s.folder.Change(c.ID, "tests", key)
	if result, found, _ := store.ReadJSON[testRun](kept + ".json"); found {
		return result, nil
	}
	result, err := b.watchTests(ctx, c, d, command, kept+".log")
	if err != nil || result.Setup != "" {
		return result, err
	}
	return result, store.WriteJSON(kept+".json", result)
}

func (b bench) runTests(ctx context.Context, c state.Change, d draft, command, log string) (testrun.Result, error) {
	run, err := b.watchTests(ctx, c, d, command, log)
	return run.Result, err
}

// watchTests runs the tests, and notes which of the draft's new files they write to.
func (b bench) watchTests(ctx context.Context, c state.Change, d draft, command, log string) (testRun, error) {
	problem, err := b.Prepare(ctx, workspace.Source{
		Commit: d.Base, Patch: d.patch, Owner: c.ID + d.Patch,
		SetupOnPatch: safety.TouchesManifest(d.files), Untrusted: len(d.patch) > 0 && !c.Trusted,
	})
	if err != nil || problem != "" {
		sentence, _, _ := strings.Cut(problem, "\n")
		return testRun{Result: testrun.Result{Setup: sentence, Evidence: problem}}, err
	}
	written := b.Watch(d.newFiles())
	result, err := b.Test(ctx, command, log)
	return testRun{Result: result, Rewritten: written()}, err
}
