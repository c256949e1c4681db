package activities

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// bareCommit is the draft of a commit with no patch.
func bareCommit(commit string) draft {
	return draft{Version: state.Version{Base: commit, Head: commit}}
}

// testOnce tests a draft, or a bare commit. A verdict is kept, so that no retry or later round runs it again.
func (co checkout) testOnce(ctx context.Context, in StepInput, d draft, command string) (testrun.Result, error) {
	s := co.env
	kept, err := s.keptRunPath(in.Change, d, command)
	if result, _, _ := store.ReadJSON[testrun.Result](kept + ".json"); err != nil || result.Verdict != "" {
		return result, err
	}
	if len(d.patch) == 0 && command == s.cfg.TestCommand {
		if last, holds := s.lastTests(d.Base, in.Now); holds {
			return last.Result, nil
		}
	}
	tree, err := co.TreeID(ctx, d.Head)
	if err != nil {
		return testrun.Result{}, err
	}
	green := lastGreen{Key: engine.Digest(tree, command, s.testConditions()), At: in.Now}
	if last := s.lastGreen(); len(d.patch) == 0 && last.Key == green.Key && in.Now.Sub(last.At).Abs() < lastGreenLife {
		return last.Result, nil
	}
	if green.Result, err = co.testAndKeep(ctx, in.Change, d, command); err == nil && green.Result.Verdict == state.Green && len(d.patch) > 0 {
		err = store.WriteJSON(s.lastGreenPath(), green)
	}
	return green.Result, err
}

// testAndKeep runs the tests now, and keeps a verdict for testOnce.
func (co checkout) testAndKeep(ctx context.Context, c state.Change, d draft, command string) (testrun.Result, error) {
	kept, err := co.env.keptRunPath(c, d, command)
	if err != nil {
		return testrun.Result{}, err
	}
	result, err := co.runTests(ctx, c, d, command, kept+".log")
	if err != nil || result.Verdict == state.Unknown {
		return result, err
	}
	return result, store.WriteJSON(kept+".json", result)
}

// keptRunPath returns the path, without its extension, of a run's result and log.
func (s *stepEnv) keptRunPath(c state.Change, d draft, command string) (string, error) {
	key, err := s.saltedID(c.ID, d.Base, d.Patch, command, s.testConditions())
	return s.home.Change(c.ID, "tests", key), err
}

// testConditions sums up the config that a result depends on, but for the test command.
func (s *stepEnv) testConditions() string {
	return fmt.Sprintf("%q %q %q %q %v %#v", s.cfg.CheckCommands, s.cfg.SetupCommand, s.cfg.SetupEnv, s.cfg.TestJUnitXML, s.cfg.TestTimeout, s.cfg.Sandbox)
}

// control returns the run of a base that a change is compared with. The base's result may be older than a release
// that the change's setup has met. If the change does worse, the base is then set up and tested again.
func (co checkout) control(ctx context.Context, c state.Change, commit, command string, base, head testrun.Result) (testrun.Result, error) {
	s := co.env
	if !otherSetup(base, head) || !doesWorse(base, head) {
		return base, nil
	}
	again, err := co.testAndKeep(ctx, c, bareCommit(commit), command)
	if err == nil && doesWorse(base, again) && otherSetup(s.testMemory(engine.TestDomain(s.cfg)).Result, again) {
		err = s.markTestsStale()
	}
	return again, err
}

// otherSetup reports whether a later run's setup installed other versions than an earlier one's, or newly failed.
func otherSetup(earlier, later testrun.Result) bool {
	failed := func(r testrun.Result) bool { return r.Failures.Named(search.Setup) != nil }
	return len(earlier.Versions.Moved(later.Versions, false)) > 0 || failed(later) && !failed(earlier)
}

func doesWorse(base, head testrun.Result) bool {
	return failureOf(head, testrun.Compare(base, head, nil), false) != ""
}

// lastGreen is the latest run that passed on a change. Once that is merged, it serves as the base of the next one in line.
type lastGreen struct {
	Key    string         `json:"key"` // the files, and how they were tested
	At     time.Time      `json:"at"`
	Result testrun.Result `json:"result"`
}

const lastGreenLife = time.Hour

func (s *stepEnv) lastGreenPath() string { return s.home.Path("evolve", "last_green.json") }

func (s *stepEnv) lastGreen() lastGreen {
	last, _, _ := store.ReadJSON[lastGreen](s.lastGreenPath()) // at worst, one more run
	return last
}

// trialOf returns the run of a draft's tests, which notes those of its files that they write to.
func (s *stepEnv) trialOf(c state.Change, d draft, command, log string) (workspace.Trial, error) {
	question, err := s.setupQuestion(c, d, nil)
	if err != nil {
		return workspace.Trial{}, err
	}
	trial := workspace.Trial{
		Source: workspace.Source{
			Commit: d.Base, Patch: d.patch, Owner: c.ID + d.Patch,
			SetupOnPatch: d.changesSetup() || c.Allowed(question.ID), Untrusted: len(d.patch) > 0 && !c.Trusted,
		},
		Command: command, Log: log, Watched: d.writtenFiles(),
	}
	if isUpdate(c) && len(d.patch) > 0 { // whoever wrote the patch, the new versions are strangers' code
		trial.Untrusted, trial.SetupOnPatch = true, c.Allowed(question.ID)
		trial.Update, err = s.readUpdate(changeFolder(c.ID))
	}
	return trial, err
}

// runTests runs the tests, and then their failures until chance does not explain them. A compile error is not run again.
func (co checkout) runTests(ctx context.Context, c state.Change, d draft, command, log string) (testrun.Result, error) {
	trial, err := co.env.trialOf(c, d, command, log)
	if err != nil {
		return testrun.Result{}, err
	}
	result, err := co.Run(ctx, trial)
	if result.Verdict == state.Unknown { // a problem has its evidence from the second line on
		result.Evidence = cmp.Or(result.Evidence, result.Cause)
		result.Cause, _, _ = strings.Cut(result.Cause, "\n")
	}
	if err != nil || result.Verdict != state.Red || result.BuildFailed() {
		return result, err
	}
	return co.Repeat(ctx, trial, result, co.env.testMemory(engine.TestDomain(co.env.cfg)).Flaky)
}
