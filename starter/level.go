package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newLevelCommand(a *app) *cobra.Command {
	var yes, proposeOnly bool
	command := &cobra.Command{
		Use:   "level [N]",
		Short: "Set how much the agent may do: 0 to 2 watch more and more, 3 also writes",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			level := slices.Index([]string{"0", "1", "2", "3"}, strings.Join(args, ""))
			switch {
			case len(args) == 1 && level < 0:
				return usagef("the level is 0, 1, 2 or 3, not %q", args[0])
			case len(args) == 0 && proposeOnly:
				return usagef("--propose-only goes with a level: `ooda level 3 --propose-only`")
			}
			p, err := a.validProject()
			if err == nil && len(args) == 1 {
				err = setLevel(command.Context(), a, p, level, yes, proposeOnly)
			}
			if err != nil {
				return err
			}
			a.say("%s is at %s.%s", p.Name(), operator.LevelName(p.Config.Level()), describeLevel(p.Config))
			if refusal := p.Files.Refusal(); refusal != "" {
				a.say("For now, %s.", refusal)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	command.Flags().BoolVar(&proposeOnly, "propose-only", false, "turn auto-merge off, so that a person merges every change")
	return command
}

func describeLevel(cfg config.Config) string {
	switch refusal := engine.MayWrite(cfg, engine.DevCycle); {
	case cfg.Level() < config.Autonomous:
		return " It queues actions, and writes nothing."
	case refusal != "":
		return " No model writes changes, because " + refusal + "."
	case autoMerges(cfg):
		return " It merges by itself the changes that pass every gate."
	case cfg.Safety.EnableAutoMerge:
		return " It proposes changes, and a person merges each. Set forge.allow_direct_push to true to let it merge."
	}
	return " It proposes changes, and a person merges each. Set safety.enable_auto_merge to true to let it merge."
}

func autoMerges(cfg config.Config) bool {
	return cfg.Safety.EnableAutoMerge && (cfg.Forge.Kind != config.ForgeGit || cfg.Forge.AllowDirectPush)
}

func setLevel(ctx context.Context, a *app, p *operator.Project, level int, yes, proposeOnly bool) error {
	if err := a.prepareToEdit(ctx, p); err != nil {
		return err
	}
	if level == config.Autonomous {
		a.say("At level 3 the agent writes changes, pushes them to branches, and deploys if deploy_workflow is set.")
		if !proposeOnly && autoMerges(p.Config) {
			a.say("It also merges by itself what passes every gate. To begin with, `ooda level 3 --propose-only` is recommended.")
		}
		if err := a.confirm(ctx, yes, "Go to level 3?"); err != nil {
			return err
		}
		if err := offerCap(ctx, a, p, yes); err != nil {
			return err
		}
	}
	if proposeOnly { // before the level rises, so that nothing merges in between
		if err := p.SetConfig(ctx, "safety.enable_auto_merge", false); err != nil {
			return err
		}
	}
	return p.SetConfig(ctx, "progressive_complexity.current_level", level)
}

// offerCap says what the cap on a change buys, and at a terminal offers to raise one that is too low.
func offerCap(ctx context.Context, a *app, p *operator.Project, yes bool) error {
	if why := p.WhyNoModel(); why != "" {
		a.say("No model can write changes yet: %s", why)
	}
	if p.Config.LLM.Price == nil {
		return nil
	}
	advice, better := p.CapAdvice()
	a.say("%s", advice)
	if better == 0 || yes || !a.interactive() {
		return nil
	}
	_, err := offerToRaiseCap(ctx, a, p, better)
	return err
}

func offerToRaiseCap(ctx context.Context, a *app, p *operator.Project, to units.Money) (agreed bool, err error) {
	if agreed, err = a.agrees(ctx, fmt.Sprintf("Raise it to %s?", to)); agreed {
		err = p.SetConfig(ctx, operator.CapKey, to.Float())
	}
	return agreed, err
}
