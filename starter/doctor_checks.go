package starter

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
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/notify"
	"github.com/ooda/ooda/internal/peer"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/skills"
)

// doctorPatience bounds each question to an outside service.
const doctorPatience = 20 * time.Second

// probe asks an outside service one thing.
func probe(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, doctorPatience)
	defer cancel()
	err := ask(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer came within %s", doctorPatience)
	}
	return err
}

func (d *doctor) checkConfig(context.Context) {
	cfg, notices, err := d.p.cfg, d.p.files.ConfigNotices, d.p.files.ConfigErr
	switch {
	case err != nil:
		d.tell(faulty, err.Error(), "Edit the file: docs/configuration.md lists every key.")
	case d.p.files.ConfigFile == "":
		d.tell(doubtful, "there is none, so the defaults hold", "Run `"+d.self()+" init`.")
	default:
		d.tell(sound, fmt.Sprintf("%s, project %s, %s", d.p.files.ConfigFile, cfg.Project.Name, levelName(cfg.Level())), "")
	}
	if refusal := d.p.files.Refusal(); refusal != "" {
		d.tell(doubtful, refusal, "")
	}
	for _, notice := range notices {
		d.tell(doubtful, notice, "")
	}
}

func (d *doctor) checkSettings(context.Context) {
	settings, notices, err := d.p.settings, d.p.files.SettingsNotices, d.p.files.SettingsErr
	if err != nil {
		d.tell(faulty, err.Error(), "Edit the file: docs/permissions.md describes it.")
		return
	}
	d.tell(sound, fmt.Sprintf("mode %s, %d rules, %d MCP servers",
		settings.Permissions.DefaultMode, len(settings.Permissions.Rules), len(settings.MCPServers)), "")
	for _, notice := range notices {
		d.tell(doubtful, notice, "")
	}
}

func (d *doctor) checkSkills(context.Context) {
	r := rosterOf(d.p)
	seen := r.survey()
	if len(seen.Domains) == 0 {
		d.tell(doubtful, "no domain can run", "Set test_command or health_endpoints.")
	} else {
		d.tell(sound, "watching "+strings.Join(seen.Domains, ", "), "")
	}
	for _, out := range seen.LeftOut {
		v := unchecked
		if _, found := r.registry.Find(r.cfg.Domains[out.Domain].PrimarySkill); !found {
			v = faulty
		}
		d.tell(v, out.Domain+" does not run: "+out.Why, "")
	}
	for _, skill := range r.registry {
		if skill.Kind != skills.Invalid {
			continue
		}
		v := doubtful
		if slices.ContainsFunc(slices.Collect(maps.Values(r.cfg.Domains)), func(domain config.Domain) bool {
			return domain.Active() && domain.PrimarySkill == skill.Name
		}) {
			v = faulty
		}
		d.tell(v, skill.Name+" is invalid: "+strings.Join(skill.Faults, "; "), "Edit skills/"+skill.Name+"/SKILL.md.")
	}
}

func (d *doctor) checkGit(ctx context.Context) {
	var branch, head string
	repo, err := git.Open(ctx, d.p.dir)
	if err == nil {
		branch, err = repo.DefaultBranch(ctx, d.p.cfg.DefaultBranch)
	}
	if err == nil {
		head, err = repo.DefaultHead(ctx, branch)
	}
	if err != nil {
		d.tell(faulty, err.Error(), "")
		return
	}
	d.tell(sound, fmt.Sprintf("the default branch is %s, at %.8s", branch, head), "")
}

func (d *doctor) checkState(context.Context) {
	saved, _, err := d.p.folder.Load()
	if err = cmp.Or(err, d.p.place.Unimported()); err != nil {
		d.tell(faulty, err.Error(), "")
	} else {
		d.tell(sound, cycles(saved.CycleCount)+" so far, in "+d.p.folder.Path(), "")
	}
	if halt := d.p.halt().Look(); halt.Halted {
		d.tell(doubtful, "halted: "+halt.Reason, "Run `"+d.self()+" resume` to go on.")
	}
}

func (d *doctor) checkTemporal(ctx context.Context) {
	options, err := homeOptions(d.p.folder)
	if err == nil && options.HostPort == "" {
		err = embedded.Check(ctx, d.p.folder.Path())
		if _, unknown := peer.Lookup(d.p.cfg.Server.AllowUsers); unknown != nil {
			err = errors.Join(err, fmt.Errorf("server.allow_users: %w", unknown))
		}
	}
	info, running := embedded.Find(d.p.folder.Path())
	switch {
	case err != nil:
		d.tell(faulty, err.Error(), "")
	case options.HostPort != "":
		c, err := dial(ctx, options, slog.New(slog.DiscardHandler))
		if err != nil {
			d.tell(faulty, err.Error(), "")
			return
		}
		c.Close()
		d.tell(sound, options.HostPort+" answers", "")
	case running:
		d.tell(sound, "embedded, and running at "+info.Address, "")
	default:
		d.tell(sound, "embedded, and started when needed", "")
	}
}

// needed is the verdict on a lack that only matters once the agent writes.
func (d *doctor) needed() verdict {
	if engine.MayWrite(d.p.cfg, engine.DevCycle) == "" {
		return faulty
	}
	return doubtful
}

func (d *doctor) checkSandbox(ctx context.Context) {
	if d.p.cfg.Sandbox.Mode == config.SandboxOff {
		d.tell(doubtful, "it is off, so a model's code runs with your rights", `Set sandbox.mode to "auto".`)
		return
	}
	found, mode := sandbox.Probe(ctx), d.p.cfg.Sandbox.Mode
	judged := doubtful
	switch {
	case found.Strength == sandbox.Full:
		judged = sound
	case found.Strength == sandbox.None:
		judged = faulty
	case found.Strength.Refusal(mode, true) != "":
		judged = d.needed()
	}
	d.tell(judged, found.Strength.String(), found.Warning(mode))
}

func (d *doctor) checkForge(ctx context.Context) {
	cfg := d.p.cfg
	switch err := probe(ctx, func(ctx context.Context) error { return forges.Check(ctx, d.p.dir, cfg, d.vault) }); {
	case err != nil:
		d.tell(faulty, err.Error(), "")
	case cfg.Forge.Kind == config.ForgeLocal:
		d.tell(sound, "local: a proposal is a branch in this repository", "")
	default:
		d.tell(sound, cfg.Forge.Repo+" can be read and pushed to", "")
	}
}

func (d *doctor) checkModel(ctx context.Context) {
	cfg := d.p.cfg.LLM
	if cfg.Model == "" {
		v := unchecked
		if d.needed() == faulty {
			v = doubtful // command skills still write
		}
		d.tell(v, "there is none; observing needs none", "To have changes written, set llm.model and llm.price: see docs/models.md.")
		return
	}
	client, err := llm.Connect(cfg, d.vault)
	if err == nil {
		err = probe(ctx, client.Ping)
	}
	if err != nil {
		d.tell(faulty, err.Error(), "")
		return
	}
	if probe(ctx, client.CheckListed) != nil { // no failure: some servers ignore the name
		d.tell(doubtful, "the server answers, but does not list "+cfg.Model, "Check llm.model, unless the server ignores the name.")
		return
	}
	d.tell(sound, fmt.Sprintf("the server of %s answers; a million tokens cost %s in and %s out", cfg.Model, cfg.Price.Input, cfg.Price.Output), "")
}

func (d *doctor) checkBudget(ctx context.Context) {
	now, limit := time.Now(), d.p.cfg.Cost.DailyLimit
	saved, _ := d.p.saved() // the check of the state has told of any fault
	line := spendLine(state.Status{SpentToday: saved.Ledger.Spent(now), DailyLimit: limit})
	switch {
	case limit == 0:
		d.tell(doubtful, line, "Set cost.daily_limit_usd.")
	case saved.Ledger.Spent(now) >= limit:
		d.tell(doubtful, line, "Work goes on at midnight UTC, or raise cost.daily_limit_usd.")
	default:
		d.tell(sound, line, "")
	}
	if d.p.cfg.LLM.Model != "" && d.p.cfg.LLM.Price != nil {
		d.checkCap(ctx)
	}
}

func (d *doctor) checkCap(ctx context.Context) {
	advice, better := capAdvice(d.p)
	v := sound
	if daily := d.p.cfg.Cost.DailyLimit; better > 0 || daily > 0 && llm.CallsFor(d.p.cfg.LLM, daily) == 0 {
		v = doubtful
	}
	d.tell(v, advice, "")
	if better == 0 || d.asJSON || !d.attended() {
		return
	}
	switch raised, err := d.raiseCap(ctx, d.p, better); {
	case raised:
		d.tell(sound, fmt.Sprintf("%s is now %s", capKey, better), "")
	case err != nil && ctx.Err() == nil:
		d.tell(faulty, err.Error(), "")
	}
}

func (d *doctor) checkNotifications(ctx context.Context) {
	targets := notify.Configured(d.p.cfg.Notifications, d.vault)
	if len(targets) == 0 {
		d.tell(unchecked, "there is no target", "To be told of red tests and approvals, see docs/notifications.md.")
	}
	message := notify.Message{Project: d.p.name(), Title: "A test message", Body: "`ooda doctor --notify` sent it. Notifications reach you here."}
	for _, target := range targets {
		err, outcome := target.Unusable, " is set; `ooda doctor --notify` sends it a test message"
		if d.notify {
			err, outcome = target.Send(ctx, message), " took a test message"
		}
		if err != nil {
			d.tell(faulty, err.Error(), "")
		} else {
			d.tell(sound, target.Name+outcome, "")
		}
	}
}
