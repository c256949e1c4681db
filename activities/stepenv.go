package activities

import (
	"cmp"
	"context"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
)

// stepEnv is a project as one attempt at a step finds it: config, settings and
// skills are read afresh, and so are credentials.
type stepEnv struct {
	*ProjectEnv
	host      Host
	cfg       config.Config
	settings  config.Settings
	skills    skills.Registry
	openForge forge.Forge

	configFile string
	unaccepted string // why nothing may be written or spent
	pinFound   *bool  // once hasPin has looked
}

func (a *Activities) newStepEnv(p *ProjectEnv) (*stepEnv, error) {
	load := trust.Load
	if p.TrustDefaultBranch {
		load = trust.LoadTrustingDefaultBranch
	}
	files := load(context.Background(), p.place)
	p.targets.Store(&files.Config.Notifications)
	p.console.Store(&files.Config.Console)
	if err := files.Err(); err != nil {
		return nil, fault.Finalf("%v", err)
	}
	s := &stepEnv{
		ProjectEnv: p, host: a.Host, cfg: files.Config, configFile: files.ConfigFile, settings: files.Settings,
		skills: skills.NewRegistry(files.Skills), unaccepted: files.Refusal(),
	}
	p.vault.HoldConfigured(s.cfg, s.settings)
	return s, nil
}

func (s *stepEnv) forge(ctx context.Context) (f forge.Forge, err error) {
	if s.openForge == nil {
		s.openForge, err = forges.Open(ctx, s.Dir, s.cfg, s.vault)
	}
	return s.openForge, err
}

// forgeAs returns the forge if it has the optional interface T, and otherwise nil.
func forgeAs[T any](ctx context.Context, s *stepEnv) (T, error) {
	f, err := s.forge(ctx)
	able, _ := f.(T)
	return able, err
}

func (s *stepEnv) defaultBranch(ctx context.Context) (forge.Branch, error) {
	f, err := s.forge(ctx)
	if err != nil {
		return forge.Branch{}, err
	}
	return f.Default(ctx)
}

func (s *stepEnv) defaultHead(ctx context.Context) (string, error) {
	branch, err := s.defaultBranch(ctx)
	return branch.Head, err
}

func (s *stepEnv) workspaces(ctx context.Context) (workspace.Options, error) {
	project := workspace.Options{
		CacheDir: s.cache, ProjectDir: s.Dir, Config: s.cfg, DenyPorts: append(s.place.ConsolePorts(), s.host.Ports()...),
		Limiter: s.host.Limiter(), Mask: s.vault.Redact,
	}
	f, err := s.forge(ctx)
	if err == nil {
		project.Remote, err = f.Remote(ctx)
	}
	if err == nil {
		err = s.checkPassedCredentials(ctx, project)
	}
	return project, err
}

func (s *stepEnv) model() (*llm.Client, error) {
	if s.unaccepted != "" {
		return nil, fault.Finalf("%s", s.unaccepted)
	}
	return llm.Connect(s.cfg.LLM, s.vault)
}

// whyCannotRun returns why a skill cannot run in a cycle, or "".
func (s *stepEnv) whyCannotRun(skill string, cycle int) string {
	if found, known := s.skills.Find(skill); known && !found.ReadOnly && s.unaccepted != "" {
		return s.unaccepted
	}
	noModel := s.whyNoModel()
	if noModel != "" && skill == engine.DevCycle && (s.cfg.OnRed != config.OnRedFix || s.hasPin()) {
		noModel = "" // neither a revert nor a pin needs one
	}
	return s.skills.WhyCannotRun(s.cfg, skill, cycle, noModel)
}

func (s *stepEnv) whyNoModel() string {
	if _, err := s.model(); err != nil {
		return err.Error()
	}
	return ""
}

// mayWrite refuses, until the config changes, work that the level or the allowlist no longer allows.
func (s *stepEnv) mayWrite(skill string) error {
	if refusal := cmp.Or(s.unaccepted, engine.MayWrite(s.cfg, skill)); refusal != "" {
		return fault.Finalf("%s", refusal)
	}
	return nil
}

// checkBeforeWrite is the last look before a push, a proposal, a merge or a
// deploy. The Project is asked first, so a halt on its way into the file is
// seen in one place or the other.
func (s *stepEnv) checkBeforeWrite(ctx context.Context, change string) (Gate, error) {
	gate, err := s.host.Gate(ctx, s.Name)
	if err == nil && (gate.Halting || gate.Alarmed != "" && gate.Alarmed != change || s.Halted()) {
		err = errHalted
	}
	if err == nil && s.unaccepted != "" {
		err = fault.Finalf("%s", s.unaccepted)
	}
	return gate, err
}
