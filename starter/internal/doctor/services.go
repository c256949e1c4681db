package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/notify"
	"github.com/ooda/ooda/internal/peer"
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
