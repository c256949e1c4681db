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
)

// Strength is how well a host confines commands.
type Strength int

// The strengths.
const (
	None         Strength = iota // nothing holds
	LandlockOnly                 // Landlock and seccomp, on the host's network
	Seatbelt                     // sandbox-exec on macOS, on the host's network
	Full                         // namespaces, with Landlock and seccomp on top
)

// String names the strength for the operator.
func (s Strength) String() string {
	return [...]string{None: "none", LandlockOnly: "Landlock only", Seatbelt: "sandbox-exec", Full: "full"}[s]
}

// Capability is what the probe found.
type Capability struct {
	Strength Strength
	// Notice says what is missing and how to get it. It is empty with Full.
	Notice string
}

// Probe returns the strongest confinement under which a trial command could
// work but not get out. It tries once per process. If ctx ends first it reports
// None, and the next call tries again.
func Probe(ctx context.Context) Capability {
	found := probed(ctx)
	return Capability{Strength: found.tier.strength, Notice: found.notice}
}

// limitVariable makes a host act as a weaker one: "none", "landlock", or "landlock:ABI".
const limitVariable = "OODA_SANDBOX_LIMIT"

// A tier is one way to confine. The zero value confines nothing.
type tier struct {
	strength Strength
	landlock int // ABI version
}

type finding struct {
	tier   tier
	notice string
}

var (
	probeTurn   = make(chan struct{}, 1) // a lock that a context can give up on
	probeResult *finding
)

func probed(ctx context.Context) finding {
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
	return finding{notice: "The sandbox check was interrupted."}
}

func probe(ctx context.Context, tiers []tier, limit string) finding {
	var causes []string
	for _, t := range tiers {
		t, err := t.limitedTo(limit)
		if err == nil {
			err = t.try(ctx)
		}
		if err == nil {
			return finding{t, t.notice(causes)}
		}
		causes = append(causes, fmt.Sprintf("%v: %v", t.strength, err))
	}
	return finding{notice: tier{}.notice(causes)}
}

func (t tier) limitedTo(limit string) (tier, error) {
	kind, version, _ := strings.Cut(limit, ":")
	if kind == "none" || kind == "landlock" && t.strength == Full {
		return t, fmt.Errorf("ruled out by %s", limitVariable)
	}
	if abi, err := strconv.Atoi(version); err == nil && abi >= 0 {
		t.landlock = min(t.landlock, abi)
	}
	if t.strength == LandlockOnly && t.landlock == 0 {
		return t, errors.New("the kernel has no Landlock")
	}
	return t, nil
}

func (t tier) notice(causes []string) string {
	if t.strength == Full {
		return ""
	}
	text := `No sandbox holds on this host: the default branch's commands run unconfined, and model-written code is refused unless sandbox.mode is "off".`
	if t.strength != None {
		text = t.shortcomings()
	}
	text += " " + fullSandboxAdvice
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

	var output bytes.Buffer
	result, err := t.run(ctx, Policy{
		Dir: dir, CacheDir: filepath.Join(root, "cache"), Hide: []string{outside}, DenyPorts: []int{port},
		Env: []string{"OUTSIDE=" + outside, "PORT=" + strconv.Itoa(port)}, Network: t.strength == Full,
	}, Command{Script: trialScript, Timeout: trialTimeout, Stdout: &output})
	if err != nil {
		return err
	}
	if said := strings.TrimSpace(output.String()); said != "held" {
		return fmt.Errorf("the trial command exited with %d and said %q", result.ExitCode, strings.TrimSuffix(said, "\nheld"))
	}
	return nil
}
