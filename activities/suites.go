package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/testguard"
	"github.com/ooda/ooda/internal/stack"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
)

const (
	suiteNameBytes = 100
	scriptBytes    = 1 << 20
)

// knownSuites are those that the default branch had when a fixed test command was first used.
type knownSuites struct {
	Command string   `json:"command"` // a digest
	Names   []string `json:"names"`
}

// suitesAsRun returns a change's suites, with those marked that the test command leaves out.
func (s *stepEnv) suitesAsRun(suites workspace.Suites) (stack.Stack, error) {
	switch {
	case s.cfg.TestSource == config.TestsForge || s.cfg.TestCommand == "":
		return nil, nil
	case s.cfg.TestCommand == config.Auto:
		return suites.Both, nil
	}
	file := s.home.Path("evolve", "suites.json")
	known, _, _ := store.ReadJSON[knownSuites](file) // one that is damaged is made again
	if command := engine.Digest(s.cfg.TestCommand); known.Command != command {
		known = knownSuites{Command: command, Names: suites.Base.Names()}
		if err := store.WriteJSON(file, known); err != nil {
			return nil, err
		}
	}
	return suites.Own.Under(s.cfg.TestCommand, known.Names), nil
}

// addSuitesNotRun adds to check-tests' report the suites that its verdict says nothing of.
func (co checkout) addSuitesNotRun(ctx context.Context, report *state.Report) error {
	suites, err := co.Suites(ctx, report.Commit, report.Commit)
	if err != nil {
		return err
	}
	run, err := co.env.suitesAsRun(suites)
	var left []engine.SuiteNotRun
	for _, suite := range run.NotRun() {
		left = append(left, engine.SuiteNotRun{Name: plain.Line(suite.Name(), suiteNameBytes), Why: suite.NotRun})
	}
	engine.AddSuitesNotRun(report, slices.Compact(left))
	return err
}

// resolved returns a configured test command as it runs.
func resolved(command string, commands workspace.Commands) string {
	if command == config.Auto {
		return commands.Test
	}
	return command
}

// detected is what the suites of a change mean for it.
type detected struct {
	workspace.Commands
	newSetup bool     // it needs another setup than its base
	reasons  []string // why it needs a person
	checks   []string // the check commands, with all that they start
}

func (co checkout) detect(ctx context.Context, v state.Version, files []diff.File) (d detected, err error) {
	cfg := co.env.cfg
	suites, err := co.Suites(ctx, v.Base, v.Head)
	if err != nil {
		return d, err
	}
	d.Commands = workspace.CommandsOf(cfg, suites.Both)
	d.newSetup = d.Setup != workspace.CommandsOf(cfg, suites.Base).Setup
	if d.checks, err = co.expandChecks(ctx, v.Base); err != nil {
		return d, err
	}
	run, err := co.env.suitesAsRun(suites)
	var untested []string
	for _, f := range files {
		if suite, found := run.Untested(f.Path); found && !slices.Contains(untested, suite.Name()) {
			untested = append(untested, suite.Name())
		}
	}
	explain := func(format string, names []string) {
		if len(names) > 0 {
			d.reasons = append(d.reasons, fmt.Sprintf(format, plain.Line(strings.Join(names, ", "), suiteNameBytes)))
		}
	}
	explain("It changes a project whose tests are not run: %s.", untested)
	if cfg.TestCommand == config.Auto {
		explain("After it these tests are no longer detected: %s.", suites.Base.Lost(suites.Own).Names())
	}
	return d, err
}

// expandChecks reads the base, so that a change has no say in what counts as a check.
func (co checkout) expandChecks(ctx context.Context, base string) (commands []string, err error) {
	commands = testguard.Expand(co.env.cfg.CheckCommands, func(name string) string {
		if err != nil || !filepath.IsLocal(name) {
			return ""
		}
		data, readErr := co.ReadFile(ctx, base, name, scriptBytes)
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = readErr
		}
		return string(data)
	})
	return commands, err
}

// nothingToTest reports whether "auto" finds no tests in a project that has never had any
// run. Once they have run, their going must be reported, and so check-tests stays in play.
func (s *stepEnv) nothingToTest(ctx context.Context, head string) bool {
	if s.cfg.TestCommand != config.Auto || s.cfg.TestSource == config.TestsForge || len(s.cfg.CheckCommands) > 0 ||
		s.home.Saved(engine.TestDomain(s.cfg), engine.CheckTests).Run != "" {
		return false
	}
	suites, err := workspace.DetectIn(ctx, s.Dir, head) // fails for a commit that only the forge has
	return err == nil && len(suites) == 0
}
