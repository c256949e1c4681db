package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/notify"
	"github.com/ooda/ooda/internal/peer"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

// probeTimeout bounds each question to an outside service.
const probeTimeout = 20 * time.Second

// probe asks an outside service one thing.
func probe(ctx context.Context, ask func(context.Context) error) error {
	return probeWithin(ctx, probeTimeout, ask)
}

func probeWithin(ctx context.Context, limit time.Duration, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := ask(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer came within %s", limit)
	}
	return err
}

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

func (d *doctor) checkTemporal(ctx context.Context) {
	options, err := operator.ClientOptions(d.p.Home)
	if err == nil && options.HostPort == "" {
		err = embedded.Check(ctx, d.p.Home.Path())
		if _, unknown := peer.Lookup(d.p.Config.Server.AllowUsers); unknown != nil {
			err = errors.Join(err, fmt.Errorf("server.allow_users: %w", unknown))
		}
	}
	info, running := embedded.Find(d.p.Home.Path())
	switch {
	case err != nil:
		d.report(Failed, err.Error(), "")
	case options.HostPort != "":
		c, err := operator.Dial(ctx, options, slog.New(slog.DiscardHandler))
		if err == nil {
			c.Close()
		}
		d.result(err, options.HostPort+" answers")
	case running:
		d.report(OK, "embedded, and running at "+info.Address, "")
	default:
		d.report(OK, "embedded, and started when needed", "")
	}
}

// checkRunning looks at the workflow only where a server is running, since the doctor starts none.
func (d *doctor) checkRunning(ctx context.Context) {
	options, _ := d.p.RunningTemporal()
	present, why := worker.Present(d.p.Dir), ""
	if options.HostPort != "" && !slices.Contains(FailedChecks(d.found), "temporal") {
		if err := probe(ctx, func(ctx context.Context) error {
			c, err := operator.Dial(ctx, options, slog.New(slog.DiscardHandler))
			if err != nil {
				return err
			}
			defer c.Close()
			why, err = worker.Diagnose(ctx, c, d.p.Ref())
			return err
		}); err != nil {
			d.report(Failed, err.Error(), "")
			return
		}
	}
	switch {
	case !present:
		d.report(Skipped, "nothing runs the project now", "`"+d.Command+" up` keeps it running.")
	case why != "":
		d.report(Failed, "the project is not running: "+why, "Its worker starts it again within seconds. If this stays, read the worker's log.")
	default:
		d.report(OK, "a worker runs the project", "")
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

func (d *doctor) checkForge(ctx context.Context) {
	cfg := d.p.Config
	detail := cfg.Forge.Repo + " can be read and pushed to"
	switch cfg.Forge.Kind {
	case config.ForgeLocal:
		detail = "local: only this clone is watched, and a proposal is a branch in it"
	case config.ForgeGit:
		detail = "git: origin can be read, and a proposal is a branch there"
	}
	d.result(probe(ctx, func(ctx context.Context) error { return forges.Check(ctx, d.p.Dir, cfg, d.vault) }), detail)
}

func (d *doctor) checkCommits(ctx context.Context) {
	if failed := FailedChecks(d.found); slices.Contains(failed, "git") || slices.Contains(failed, "forge") {
		d.report(Skipped, "it needs git and the forge", "")
		return
	}
	var by git.Committer
	err := probeWithin(ctx, probeTimeout+git.SignTimeout, func(ctx context.Context) error { // so that signing gives its own cause
		f, err := forges.Open(ctx, d.p.Dir, d.p.Config, d.vault)
		if err == nil {
			by, err = forges.TryCommitter(ctx, d.p.Dir, f)
		}
		return err
	})
	if err != nil {
		d.report(d.statusIfWriting(), "no change can be made: "+err.Error(), "")
		return
	}
	d.report(OK, by.String(), "")
}

func (d *doctor) checkModel(ctx context.Context) {
	cfg := d.p.Config.LLM
	if cfg.Model == "" {
		status := Skipped
		if d.statusIfWriting() == Failed {
			status = Warning // command skills still write
		}
		d.report(status, "there is none; observing needs none", "To have changes written, set llm.model and llm.price: see docs/models.md.")
		return
	}
	client, err := llm.Connect(cfg, d.vault)
	if err == nil {
		err = probe(ctx, client.Ping)
	}
	switch {
	case errors.Is(err, llm.ErrUnlisted): // no failure: some servers ignore the name
		d.report(Warning, "the server answers, but does not list "+cfg.Model, "Check llm.model, unless the server ignores the name.")
	case err != nil:
		d.report(Failed, err.Error(), "")
	default:
		d.report(OK, fmt.Sprintf("the server of %s answers; a million tokens cost %s in and %s out", cfg.Model, cfg.Price.Input, cfg.Price.Output), "")
	}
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

func (d *doctor) checkNotifications(ctx context.Context) {
	targets := notify.Configured(d.p.Config.Notifications, d.vault)
	if len(targets) == 0 {
		d.report(Skipped, "there is no target", "To be told of red tests and approvals, see docs/notifications.md.")
	}
	if ref := d.p.Config.Notifications.HeartbeatURL; ref != "" && d.SendTest {
		d.result(notify.Heartbeat(ctx, d.p.Config.Notifications, d.vault), "the monitor took a heartbeat")
	} else if ref != "" {
		_, err := d.vault.Resolve("notifications.heartbeat_url", ref)
		d.result(err, "heartbeat_url is set")
	}
	message := notify.Message{Project: d.p.Name(), Title: "A test message", Body: "`ooda doctor --notify` sent it. Notifications reach you here."}
	for _, target := range targets {
		err, outcome := target.Unusable, " is set; `ooda doctor --notify` sends it a test message"
		if d.SendTest {
			err, outcome = target.Send(ctx, message), " took a test message"
		}
		d.result(err, target.Name+outcome)
	}
}
