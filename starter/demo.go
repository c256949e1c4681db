package starter

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/demo"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newDemoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make a small repository with real faults, and run real cycles on it",
		Long: "Makes a small repository in DIR, or in a new temporary folder, serves its site on loopback,\n" +
			"and runs ordinary cycles on it until a revert waits for you. It needs no key and no network.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := demoFolder(a, args)
			if err != nil {
				return err
			}
			prefix, err := forgetRemoteTemporal()
			if err != nil {
				return err
			}
			a.dir, a.program = dir, prefix+calledAs()
			return runDemo(command.Context(), a)
		},
	}
}

// demoFolder returns an empty folder.
func demoFolder(a *app, args []string) (string, error) {
	if len(args) == 0 {
		return os.MkdirTemp("", "ooda-demo-")
	}
	dir := a.resolve(args[0])
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", usagef("%s is in use: name a new or empty folder, or none", dir)
	}
	return dir, os.MkdirAll(dir, 0o755)
}

// forgetRemoteTemporal keeps a toy project off the operator's cluster. It returns
// what a later command must start with to find the embedded server too.
func forgetRemoteTemporal() (prefix string, err error) {
	if options, err := operator.RemoteOptions(); err == nil && options.HostPort == "" {
		return "", nil
	}
	const configFile = "TEMPORAL_CONFIG_FILE"
	prefix = "env "
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			prefix, err = prefix+"-u "+name+" ", errors.Join(err, os.Unsetenv(name))
		}
	}
	if options, profileErr := operator.RemoteOptions(); profileErr != nil || options.HostPort != "" {
		prefix, err = prefix+configFile+"="+os.DevNull+" ", errors.Join(err, os.Setenv(configFile, os.DevNull))
	}
	return prefix, err
}

// builtByGoRun matches the places where `go run` keeps a program.
var builtByGoRun = regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`)

// calledAs is how this program was started, for someone who may not have installed it.
func calledAs() string {
	if !builtByGoRun.MatchString(os.Args[0]) {
		return plain.ShellQuote(os.Args[0])
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Sum != "" { // it came from a module proxy
		return "go run " + build.Path + "@" + build.Main.Version
	}
	return "go run ."
}

func runDemo(ctx context.Context, a *app) error {
	if err := demo.Create(ctx, a.dir); err != nil {
		return err
	}
	site, err := demo.Serve(ctx, a.dir)
	if err != nil {
		return err
	}
	out := a.printer()
	out.heading("A small shop, in %s", a.dir)
	out.row("Site", normal, "%s, served from the repository for as long as the demo runs", site.URL)
	out.row("Faults", normal, "the price list was never built, and a commit is about to break a test")
	out.row("Skills", normal, "one shell script in skills/, and no model")
	if sandbox.Probe(ctx).Strength == sandbox.None {
		// The shop's scripts come from this binary, so they are as trusted as it is.
		if err := store.SetConfig(a.dir, "sandbox.mode", config.SandboxOff); err != nil {
			return errors.Join(err, site.Close())
		}
		out.row("Sandbox", yellow, `none holds on this host, so the shop's config has sandbox.mode "off"`)
	}
	if err := errors.Join(playDemo(ctx, a, out), site.Close()); err != nil {
		return err
	}
	// `ooda up` may be next, which must not run cycles back to back.
	if err := store.SetConfig(a.dir, "safety.min_cycle_interval_minutes", config.Default().Safety.MinCycleInterval); err != nil {
		return err
	}
	return afterDemo(a)
}

// playDemo runs five cycles: the tests, the site's alert, its fix, and the tests and the site again. A sixth finds the broken test.
func playDemo(ctx context.Context, a *app, out *printer) error {
	cycles := func(count string) error {
		out.row("Below", normal, "the output of an ordinary `ooda run --cycles %s`, at level 3", count)
		out.blankLine()
		run := newRunCommand(a)
		run.SilenceErrors, run.SilenceUsage = true, true
		run.SetArgs([]string{"--cycles", count})
		return run.ExecuteContext(ctx)
	}
	if err := cycles("5"); err != nil {
		return err
	}
	commits, err := demo.Work(ctx, a.dir)
	if err != nil {
		return err
	}
	out.heading("A day's work")
	out.row("Commits", normal, "%d more are on main, and one of them breaks a test", commits)
	return cycles("1")
}

// afterDemo says what came of the cycles, and what to try next.
func afterDemo(a *app) error {
	p, err := a.validProject()
	if err != nil {
		return err
	}
	saved, err := p.Snapshot()
	if err != nil {
		return err
	}
	status, prefix := engine.StatusOf(&saved, time.Now()), a.commandPrefix()
	if len(status.Approvals) == 0 {
		return operator.Errorf(operator.Failed, "no change came to wait for approval: the cards above say why, and `%s doctor` checks this host", prefix)
	}
	out := a.printer()
	out.heading("Your turn")
	for _, merge := range saved.Merges {
		out.row("Merged", green, "by itself, as %.8s: %s", merge.Commit, merge.Title)
	}
	if status.Incident != nil {
		out.rows("Blame", bold, engine.BlameLines(status.Incident.Breakage))
	}
	waiting := status.Approvals[0]
	out.row("Waiting", yellow, "%s", waiting.Summary)
	out.width = 0 // a command is copied whole
	out.row("Look", normal, "%s show %s", prefix, waiting.ID)
	out.row("Answer", bold, "%s approve %s", prefix, waiting.ID)
	out.row("Confirm", normal, "%s recheck", prefix)
	if cache, err := workspace.CacheDir(p.Dir); err == nil {
		out.row("Tidy up", faint, "rm -rf %s %s", plain.ShellQuote(a.dir), plain.ShellQuote(cache))
	}
	out.blankLine()
	out.heading("Or read and answer it in your browser, at the link that this prints")
	out.row("Console", bold, "%s up", prefix)
	return nil
}
