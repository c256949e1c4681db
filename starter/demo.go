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
	"github.com/ooda/ooda/internal/demo"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/starter/internal/operator"
)

// demoCycles is an alert, its fix, a second look, and a change that needs a person.
const demoCycles = "4"

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make a small repository with real faults, and run real cycles on it",
		Long: "Makes a small repository in DIR, or in a new temporary folder, serves its site on loopback,\n" +
			"and runs ordinary cycles on it until a change waits for you. It needs no key and no network.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := a.demoFolder(args)
			if err != nil {
				return err
			}
			prefix, err := forgetRemoteTemporal()
			if err != nil {
				return err
			}
			a.dir, a.program = dir, prefix+calledAs()
			return a.demo(command.Context())
		},
	}
}

// demoFolder returns an empty folder.
func (a *app) demoFolder(args []string) (string, error) {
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
		return shellWord(os.Args[0])
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Sum != "" { // it came from a module proxy
		return "go run " + build.Path + "@" + build.Main.Version
	}
	return "go run ."
}

func (a *app) demo(ctx context.Context) error {
	if err := demo.Create(ctx, a.dir); err != nil {
		return err
	}
	site, err := demo.Serve(ctx, a.dir)
	if err != nil {
		return err
	}
	s := a.sheet()
	s.heading("A small shop, in %s", a.dir)
	s.row("Site", normal, "%s, served from the repository for as long as the demo runs", site.URL)
	s.row("Faults", normal, "the price list was never built, and one folder has no owner")
	s.row("Skills", normal, "two shell scripts in skills/, and no model")
	if sandbox.Probe(ctx).Strength == sandbox.None {
		// The shop's scripts come from this binary, so they are as trusted as it is.
		if err := config.Set(a.dir, "sandbox.mode", config.SandboxOff); err != nil {
			return errors.Join(err, site.Close())
		}
		s.row("Sandbox", yellow, `none holds on this host, so the shop's config has sandbox.mode "off"`)
	}
	s.row("Below", normal, "the output of an ordinary `ooda run --cycles %s`, at level 3", demoCycles)
	s.gap()
	run := a.runCommand()
	run.SilenceErrors, run.SilenceUsage = true, true
	run.SetArgs([]string{"--cycles", demoCycles})
	if err := errors.Join(run.ExecuteContext(ctx), site.Close()); err != nil {
		return err
	}
	return a.afterDemo()
}

// afterDemo says what came of the cycles, and what to try next.
func (a *app) afterDemo() error {
	p, err := a.configured()
	if err != nil {
		return err
	}
	saved, err := p.Snapshot()
	if err != nil {
		return err
	}
	status, self := engine.StatusOf(&saved, time.Now()), a.self()
	if len(status.Approvals) == 0 {
		return operator.Errorf(operator.Failed, "no change came to wait for approval: the cards above say why, and `%s doctor` checks this host", self)
	}
	s := a.sheet()
	s.heading("Your turn")
	for _, merge := range saved.Merges {
		s.row("Merged", green, "by itself, as %.8s: %s", merge.Commit, merge.Title)
	}
	waiting := status.Approvals[0]
	s.row("Waiting", yellow, "%s", waiting.Summary)
	s.width = 0 // a command is copied whole
	s.row("Look", normal, "%s show %s", self, waiting.ID)
	s.row("Answer", bold, "%s approve %s", self, waiting.ID)
	if cache, err := workspace.CacheDir(p.Dir); err == nil {
		s.row("Tidy up", faint, "rm -rf %s %s", shellWord(a.dir), shellWord(cache))
	}
	return nil
}
