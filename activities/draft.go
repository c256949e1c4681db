package activities

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
	checktests "github.com/ooda/ooda/skills/check-tests"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// draft is a version of a change, made real in a checkout.
type draft struct {
	state.Version
	patch     []byte
	message   devcycle.Message
	files     []diff.File
	basePaths []string // only if it adds a path
	suites    detected
	secrets   secrets.Findings
	leftOut   []string // files that were taken out of it, which may be the tests' own output
}

// changesSetup reports whether setup must see the patch to install what it needs.
func (d draft) changesSetup() bool { return d.suites.newSetup || safety.TouchesManifest(d.files) }

// makeDraft commits a version in the private checkout, on top of previous if that
// is set. The same version always gives the same commit.
func (co checkout) makeDraft(ctx context.Context, in StepInput, v state.Version, previous string) (d draft, err error) {
	c := in.Change
	if d.patch, err = co.env.readPatch(in.folder(), v.Patch); err != nil {
		return d, err
	}
	if d.message, err = co.env.readMessage(c.ID, v); err != nil {
		return d, err
	}
	v.Head, err = co.Commit(ctx, git.CommitSpec{
		Base: v.Base, Patch: d.patch, Previous: previous, Message: draftMessage(c, d.message, previous != ""),
		When: c.StartedAt.Add(time.Duration(c.Rounds) * time.Second),
	})
	if err != nil {
		return d, err
	}
	d.Version = v
	d.files, err = co.Diff(ctx, v.Base, v.Head)
	if err == nil && slices.ContainsFunc(d.files, diff.File.AddsPath) {
		d.basePaths, err = co.Paths(ctx, v.Base)
	}
	if err == nil {
		d.suites, err = co.detect(ctx, v, d.files)
	}
	if err == nil {
		d.secrets, err = co.scanSecrets(ctx, v.Base, d.files)
	}
	return d, err
}

// blockReason returns why a draft must never leave the private checkout, or "".
func (s *stepEnv) blockReason(d draft) string {
	if found := d.secrets.Block; len(found) > 0 {
		return "its diff holds a secret, which no approval overrides: " + found[0]
	}
	if file := s.ownFile(d.files); file != "" {
		return fmt.Sprintf("its diff touches %s, which belongs to ooda and is in no change", file)
	}
	return ""
}

// ownFile returns a file of a diff that is the agent's config, settings, HALT or state, or "".
func (s *stepEnv) ownFile(files []diff.File) string {
	halt := s.cfg.Safety.HaltFile
	if filepath.IsAbs(halt) {
		halt, _ = filepath.Rel(s.Dir, halt) // both are absolute
	}
	if !filepath.IsLocal(halt) {
		halt = safety.HaltFile
	}
	return safety.OwnFile(files, append(s.place.Patterns(), cmp.Or(s.configFile, filepath.Base(store.ConfigPath(s.Dir))), halt)...)
}

// reviewReasons returns every reason why the diff needs a person, under the config as it is now.
func (s *stepEnv) reviewReasons(c state.Change, d draft) []string {
	skill, _ := s.skills.Find(c.Skill)
	cfg := s.cfg
	cfg.TestCommand, cfg.CheckCommands = resolved(cfg.TestCommand, d.suites.Commands), d.suites.checks
	reasons := safety.Review(safety.Facts{
		Files: d.files, BasePaths: d.basePaths, StillRed: c.Proof.StillRed, Outsider: c.Action.Outsider,
		FewerTests: c.Proof.FewerTests, LostTests: s.lostTests(c), NoTestRan: c.Proof.Verdict == state.Unknown,
		NoTestCommand: c.Proof.Tests == nil && s.cfg.TestSource != config.TestsForge,
		MaxFiles:      skill.MaxFiles, MaxLines: skill.MaxLines, ConfigFile: filepath.Base(store.ConfigPath(s.Dir)),
	}, cfg)
	reasons = slices.Concat(s.updateReasons(c, d), reasons, d.suites.reasons, d.secrets.Ask)
	if commit := c.Action.Reverts; commit != "" {
		reasons = slices.Insert(reasons, 0, fmt.Sprintf("It undoes the work of commit %.7s.", commit))
	}
	if c.Action.Pins {
		reasons = slices.Insert(reasons, 0, "It holds a dependency at an older version.")
	}
	if runs := c.Proof.FlakeRuns; runs > 0 {
		reasons = append(reasons, fmt.Sprintf("It is for a flaky test, which has passed %d runs in a row with it.", runs))
	} else if strings.HasPrefix(c.Action.Source, checktests.FlakySource) {
		reasons = append(reasons, "It is for a flaky test.")
	}
	if file := c.Proof.TestOutput; file != "" {
		reasons = append(reasons, fmt.Sprintf("It changes %s, which running the tests writes: it may be their output.", file))
	}
	return reasons
}
