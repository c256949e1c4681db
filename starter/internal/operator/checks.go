package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// Workspaces returns what it takes to run the default branch's commands with no worker, and that branch's head.
func (p *Project) Workspaces(ctx context.Context) (project workspace.Options, head string, err error) {
	vault := p.Vault()
	project = workspace.Options{ProjectDir: p.Dir, Config: p.Config, DenyPorts: p.deniedPorts(), Mask: vault.Redact}
	if project.CacheDir, err = workspace.CacheDir(p.Dir); err != nil {
		return project, "", err
	}
	f, err := forges.Open(ctx, p.Dir, p.Config, vault)
	if err != nil {
		return project, "", err
	}
	if project.Remote, err = f.Remote(ctx); err != nil {
		return project, "", err
	}
	branch, err := f.Default(ctx)
	return project, branch.Head, err
}

// deniedPorts are those that no confined command may reach, although this process serves none.
func (p *Project) deniedPorts() []int {
	info, _ := embedded.Find(p.Home.Path())
	options, _ := ClientOptions(p.Home) // whoever connects is told of any fault
	return slices.Concat(TemporalPorts(options), info.Ports, p.Place.ConsolePorts())
}

// adoptChecks tries the checks that the repository configures, and writes those that pass into the config.
func (p *Project) adoptChecks(ctx context.Context) error {
	commands, _ := workspace.DetectChecks(ctx, p.Dir, p.Config) // the config can do without
	if len(commands) == 0 {
		return nil
	}
	p.Notify("Trying %s in the sandbox, after setup. `init --no-checks` skips this.", plain.Count(len(commands), "check"))
	passing, err := p.tryChecks(ctx, commands)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		p.Notify("No check was added, since they could not be tried: %s", p.Vault().Redact(err.Error()))
		return nil
	}
	if len(passing) == 0 {
		return nil
	}
	if err := p.SetConfig(ctx, "check_commands", passing); err != nil {
		return err
	}
	p.Notify("These pass, and are now in check_commands: `%s`.", strings.Join(passing, "`, `"))
	return nil
}

func (p *Project) tryChecks(ctx context.Context, commands []string) (passing []string, err error) {
	if err := p.CheckNotHalted(); err != nil {
		return nil, err
	}
	project, head, err := p.Workspaces(ctx)
	if err != nil {
		return nil, err
	}
	w, err := workspace.Open(ctx, project, workspace.Observe) // so that the first cycle finds setup done
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	for _, command := range commands {
		run, problem, err := w.Check(ctx, workspace.Source{Commit: head, Owner: workspace.Observe}, command)
		switch sentence, _, _ := strings.Cut(problem, "\n"); {
		case err != nil:
			return nil, err
		case problem != "":
			return nil, errors.New(sentence)
		case run.Outcome == testrun.Passed:
			passing = append(passing, command)
		default:
			p.Notify("Left out `%s`. %s", command, cmp.Or(run.Advice, "It fails today: "+plain.Line(run.Error, 200)))
		}
	}
	return passing, nil
}
