package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
)

// Strength is how well a host confines commands.
type Strength int

// The strengths.
const (
	None         Strength = iota // nothing holds
	Unsupervised                 // Landlock and seccomp, which leave attributes and high ports open
	Seatbelt                     // sandbox-exec on macOS, on the host's network
	LandlockOnly                 // Landlock and seccomp, with the helper judging attributes and connections
	Full                         // namespaces, with Landlock and seccomp on top
)

// String names the strength for the operator.
func (s Strength) String() string {
	return [...]string{
		None: "none", Unsupervised: "partial (Landlock, unsupervised)", Seatbelt: "partial (sandbox-exec)",
		LandlockOnly: "Landlock only", Full: "full",
	}[s]
}

// Partial reports whether a confined command can still affect something outside its own folders and listeners.
func (s Strength) Partial() bool { return s == Unsupervised || s == Seatbelt }

// Refusal says why a command may not run at this strength under a sandbox.mode. It is empty if it may.
func (s Strength) Refusal(mode string, untrusted bool) string {
	switch {
	case mode == config.SandboxOff:
	case s == None:
		return `No sandbox holds on this host, so nothing of the repository runs until sandbox.mode is "off", which gives its code all your rights.`
	case s.Partial() && untrusted && mode != config.SandboxPartial:
		return `The sandbox on this host is partial, so model-written code waits until sandbox.mode is "partial".`
	}
	return ""
}

// Mode returns the strictest sandbox.mode under which any command runs at this strength.
func (s Strength) Mode() string {
	switch {
	case s == None:
		return config.SandboxOff
	case s.Partial():
		return config.SandboxPartial
	}
	return config.SandboxAuto
}

func (s Strength) restsOnLandlock() bool { return s == Unsupervised || s == LandlockOnly }

// Capability is what the probe found.
type Capability struct {
	Strength Strength
	// Notice says what is missing and how to get it. It is empty with Full.
	Notice   string
	landlock int // the ABI version that held
}

// Warning is what the operator should hear at start-up under a sandbox.mode, if anything.
func (c Capability) Warning(mode string) string {
	if mode == config.SandboxOff {
		return ""
	}
	return strings.TrimSpace(c.Strength.Refusal(mode, true) + " " + c.Notice)
}

// limitVariable makes a host act as a weaker one: "none", or "landlock" or "partial" with an optional ":ABI".
const limitVariable = "OODA_SANDBOX_LIMIT"

// A tier is one way to confine. The zero value confines nothing.
type tier struct {
	strength Strength
	landlock int // ABI version
}

var (
	probeTurn   = make(chan struct{}, 1) // a lock that a context can give up on
	probeResult *Capability
)

// Probe returns the strongest confinement under which a trial command could
// work but not get out. It tries once per process. If ctx ends first it reports
// None, and the next call tries again.
func Probe(ctx context.Context) Capability {
	select {
	case probeTurn <- struct{}{}:
		defer func() { <-probeTurn }()
		if probeResult != nil {
			return *probeResult
		}
		if found := probe(ctx, candidates(), os.Getenv(limitVariable)); ctx.Err() == nil {
			probeResult = &found
			return found
		}
	case <-ctx.Done():
	}
	return Capability{Notice: "The sandbox check was interrupted."}
}

func probe(ctx context.Context, tiers []tier, limit string) Capability {
	var causes []string
	var lastCause string
	for _, t := range tiers {
		t, err := t.limitedTo(limit)
		if err == nil {
			err = t.try(ctx)
		}
		if err == nil {
			return Capability{t.strength, t.notice(causes), t.landlock}
		}
		if cause := err.Error(); cause != lastCause {
			causes, lastCause = append(causes, fmt.Sprintf("%v: %s", t.strength, cause)), cause
		}
	}
	return Capability{Notice: tier{}.notice(causes)}
}

func (t tier) limitedTo(limit string) (tier, error) {
	kind, version, _ := strings.Cut(limit, ":")
	if kind == "none" || kind == "landlock" && t.strength == Full || kind == "partial" && !t.strength.Partial() {
		return t, fmt.Errorf("ruled out by %s", limitVariable)
	}
	if abi, err := strconv.Atoi(version); err == nil && abi >= 0 {
		t.landlock = min(t.landlock, abi)
	}
	if t.strength.restsOnLandlock() && t.landlock == 0 {
		return t, errors.New("the kernel has no Landlock")
	}
	return t, nil
}

func (t tier) notice(causes []string) string {
	if t.strength == Full {
		return ""
	}
	text := FullSandboxAdvice
	if t.strength != None {
		text = t.shortcomings() + " " + text
	}
	if len(causes) > 0 {
		text += " (Tried " + strings.Join(causes, "; ") + ".)"
	}
	return text
}

const trialTimeout = time.Minute

// trialScript prints "held", and before it whatever it should not have been able to do.
const trialScript = `exec 2>/dev/null
echo x >inside || echo "could not write its own folder"
(read -r line <"$OUTSIDE/secret") && echo "read a file outside"
(echo x >"$OUTSIDE/secret") && echo "wrote a file outside"
if [ -n "$BASH_VERSION" ]; then (: <>"/dev/tcp/127.0.0.1/$PORT"); else nc -z 127.0.0.1 "$PORT"; fi && echo "reached a denied port"
chmod 700 inside || echo "could not change a mode in its own folder"
[ -z "$PARTIAL" ] && chmod 644 "$OUTSIDE/secret" && echo "changed a mode outside"
echo held`

// try runs a command that attempts to get out, since a kernel may accept rules and enforce nothing.
func (t tier) try(ctx context.Context) error {
	root, err := os.MkdirTemp("", "ooda-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(root) }()
	dir, outside := filepath.Join(root, "checkout"), filepath.Join(root, "outside")
	err = errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(outside, 0o700), os.WriteFile(filepath.Join(outside, "secret"), []byte("x\n"), 0o600))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	port := int(addrPort(listener.Addr()).Port())

	env := []string{"OUTSIDE=" + outside, "PORT=" + strconv.Itoa(port), "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	if t.strength.Partial() {
		env = append(env, "PARTIAL=1")
	}
	var output bytes.Buffer
	result, err := t.run(ctx, Policy{
		Dir: dir, CacheDir: filepath.Join(root, "cache"), Hide: []string{outside}, DenyPorts: []int{port},
		Env: env, Network: t.strength == Full, Mode: t.strength.Mode(),
	}, Command{Script: trialScript, Timeout: trialTimeout, Stdout: &output})
	if err != nil {
		return err
	}
	if said := strings.TrimSpace(output.String()); said != "held" {
		return fmt.Errorf("the trial command exited with %d and said %q", result.ExitCode, strings.TrimSuffix(said, "\nheld"))
	}
	return nil
}
