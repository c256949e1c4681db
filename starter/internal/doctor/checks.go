package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
	"github.com/ooda/ooda/starter/internal/operator"
)

func (d *doctor) checkConfig(context.Context) {
	cfg, notices, err := d.p.Config, d.p.Files.ConfigNotices, d.p.Files.ConfigErr
	switch {
	case err != nil:
		d.report(Failed, err.Error(), "Edit the file: docs/configuration.md lists every key.")
	case d.p.Files.ConfigFile == "":
		d.report(Warning, "there is none, so the defaults hold", "Run `"+d.Command+" init`.")
	default:
		d.report(OK, fmt.Sprintf("%s, project %s, %s", d.p.Files.ConfigFile, cfg.Project.Name, operator.LevelName(cfg.Level())), "")
	}
	if refusal := d.p.Files.Refusal(); refusal != "" {
		d.report(Warning, refusal, "")
	}
	for _, notice := range notices {
		d.report(Warning, notice, "")
	}
}

func (d *doctor) checkSettings(context.Context) {
	settings, notices, err := d.p.Settings, d.p.Files.SettingsNotices, d.p.Files.SettingsErr
	if err != nil {
		d.report(Failed, err.Error(), "Edit the file: docs/permissions.md describes it.")
		return
	}
	d.report(OK, fmt.Sprintf("mode %s, %s, %s",
		settings.Permissions.DefaultMode, plain.Count(len(settings.Permissions.Rules), "rule"), plain.Count(len(settings.MCPServers), "MCP server")), "")
	for _, notice := range notices {
		d.report(Warning, notice, "")
	}
}

func (d *doctor) checkSkills(context.Context) {
	domains := d.p.UsableDomains()
	if len(domains.Domains) == 0 {
		d.report(Warning, "no domain can run", "Set test_command or health_endpoints.")
	} else {
		d.report(OK, "watching "+strings.Join(domains.Domains, ", "), "")
	}
	for _, out := range domains.LeftOut {
		status := Skipped
		if _, found := d.p.Skills.Find(d.p.Config.Domains[out.Domain].PrimarySkill); !found {
			status = Failed
		}
		d.report(status, out.Domain+" does not run: "+out.Why, "")
	}
	for _, skill := range d.p.Skills {
		if skill.Kind != skills.Invalid {
			continue
		}
		status := Warning
		if slices.ContainsFunc(slices.Collect(maps.Values(d.p.Config.Domains)), func(domain config.Domain) bool {
			return domain.Active() && domain.PrimarySkill == skill.Name
		}) {
			status = Failed
		}
		d.report(status, skill.Name+" is invalid: "+strings.Join(skill.Faults, "; "), "Edit skills/"+skill.Name+"/SKILL.md.")
	}
}

func (d *doctor) checkGit(ctx context.Context) {
	repo, branch, head, err := git.OpenDefault(ctx, d.p.Dir, d.p.Config.DefaultBranch)
	d.result(err, fmt.Sprintf("the default branch is %s, at %.8s in this clone", branch, head))
	if err != nil {
		return
	}
	if root := repo.FormerRoot(ctx, head); root != "" {
		d.report(Warning, fmt.Sprintf("the root commit %.8s was rewritten, so a new clone counts as another repository", root),
			"The project goes on in this clone. To move it, move the folder with its .git.")
	}
}

func (d *doctor) checkState(context.Context) {
	saved, _, err := d.p.Home.Load()
	d.result(cmp.Or(err, d.p.Place.Unimported()), plain.Count(saved.CycleCount, "cycle")+" so far, in "+d.p.Home.Path())
	if halt := d.p.HaltFile().Read(); halt.Halted {
		d.report(Warning, "halted: "+halt.Reason, "Run `"+d.Command+" resume` to go on.")
	}
}

// statusIfWriting is Failed if the agent may write, and otherwise Warning, for what only writing needs.
func (d *doctor) statusIfWriting() Status {
	if engine.MayWrite(d.p.Config, engine.DevCycle) == "" {
		return Failed
	}
	return Warning
}

func (d *doctor) checkSandbox(ctx context.Context) {
	if err := workspace.CheckCache(d.p.Dir); err != nil {
		d.report(Failed, err.Error(), "")
	}
	if d.p.Config.Sandbox.Mode == config.SandboxOff {
		d.report(Warning, "it is off, so a model's code runs with your rights", `Set sandbox.mode to "auto".`)
		return
	}
	found, mode := sandbox.Probe(ctx), d.p.Config.Sandbox.Mode
	status := Warning
	switch {
	case found.Strength == sandbox.Full:
		status = OK
	case found.Strength == sandbox.None:
		status = Failed
	case found.Strength.Refusal(mode, true) != "":
		status = d.statusIfWriting()
	}
	d.report(status, found.Strength.String(), found.Warning(mode))
}

func (d *doctor) checkBudget(ctx context.Context) {
	now, limit := time.Now(), d.p.Config.Cost.DailyLimit
	saved, _ := d.p.Snapshot() // the check of the state has reported any fault
	line := operator.SpendLine(state.Status{SpentToday: saved.Ledger.Spent(now), Reserved: saved.Ledger.Reserved(now), DailyLimit: limit})
	switch {
	case limit == 0:
		d.report(Warning, line, "Set cost.daily_limit_usd.")
	case saved.Ledger.Spent(now) >= limit:
		d.report(Warning, line, "Work goes on at midnight UTC, or raise cost.daily_limit_usd.")
	default:
		d.report(OK, line, "")
	}
	if d.p.Config.LLM.Model != "" && d.p.Config.LLM.Price != nil {
		d.checkCap(ctx)
	}
}

func (d *doctor) checkCap(ctx context.Context) {
	advice, better := d.p.CapAdvice()
	status := OK
	if daily := d.p.Config.Cost.DailyLimit; better > 0 || daily > 0 && llm.AuthorCalls(d.p.Config, daily) == 0 {
		status = Warning
	}
	d.report(status, advice, "")
	if better == 0 || d.OfferToRaiseCap == nil {
		return
	}
	if agreed, err := d.OfferToRaiseCap(ctx, better); (agreed || err != nil) && ctx.Err() == nil {
		d.result(err, fmt.Sprintf("%s is now %s", operator.CapKey, better))
	}
}
