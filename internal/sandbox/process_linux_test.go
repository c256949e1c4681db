package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/fault"
)

// daemons leaves processes in the background and in a session of their own. All share one lock.
const daemons = `exec 9>lock; flock 9
sleep 300 & (setsid sh -c 'touch started; exec sleep 300' >/dev/null 2>&1 &)
until [ -e started ]; do sleep 0.01; done; echo ready; `

func (b *box) needs(programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skipf("%s is not installed", program)
		}
	}
}

func (b *box) nothingLeft() bool {
	lock, err := os.Open(b.Dir + "/lock")
	require.NoError(b, err)
	defer func() { _ = lock.Close() }()
	return unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestDaemonsEndWithTheCommand(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		b.needs("flock", "setsid")
		code, output := b.sh(daemons + "exit 3")
		require.Equal(b, 3, code)
		require.Equal(b, "ready\n", output)
		require.True(b, b.nothingLeft())
	})
}

func TestCancellingEndsEverythingAndKeepsOutput(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		b.needs("flock", "setsid")
		halted := errors.New("halted")
		ctx, cancel := context.WithCancelCause(b.Context())
		var output bytes.Buffer
		result, err := b.run(ctx, b.Policy, Command{
			Script: daemons + "sleep 300", Output: io.MultiWriter(&output, writerFunc(func([]byte) { cancel(halted) })),
		})
		require.ErrorIs(b, err, halted)
		require.False(b, result.TimedOut)
		require.Equal(b, "ready\n", output.String())
		require.True(b, b.nothingLeft())
	})
}

func TestATimeoutIsAResult(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		b.Parallel()
		for _, limit := range []time.Duration{time.Nanosecond, time.Second} {
			result, err := b.run(b.Context(), b.Policy, Command{Script: "sleep 300 & sleep 300", Timeout: limit})
			require.NoError(b, err)
			require.True(b, result.TimedOut)
			require.Equal(b, exitKilled, result.ExitCode)
		}
	})
}

func TestEverythingEndsWithAKilledWorker(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		b.needs("flock", "setsid")
		worker := exec.Command("/proc/self/exe", "worker", b.Dir, b.CacheDir, daemons+"sleep 300", b.Mode)
		worker.Env = append(os.Environ(), limitVariable+"="+map[Strength]string{None: "none", LandlockOnly: "landlock"}[b.strength])
		output, err := worker.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, worker.Start())
		line, _ := bufio.NewReader(output).ReadString('\n')
		require.Equal(b, "ready\n", line)
		require.False(b, b.nothingLeft())
		require.NoError(b, worker.Process.Kill())
		_ = worker.Wait()
		require.Eventually(b, b.nothingLeft, 30*time.Second, 10*time.Millisecond)
	})
}

func TestACommandSignalsItsOwnProcesses(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.needs("bash")
		b.can(`sleep 300 & kill -KILL $! && ! wait $!`)
		b.can(`set -m; sleep 300 & kill -KILL -- -$! && ! wait $!`)
	})
}

func TestOutputAndStatus(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		code, output := b.sh(`cat; echo 1; echo 2 >&2; echo 3; kill -TERM $$`)
		require.Equal(b, 143, code)
		require.Equal(b, "1\n2\n3\n", output)

		var stdout, rest bytes.Buffer
		_, err := b.run(b.Context(), b.Policy, Command{Script: `head -c 3000000 /dev/zero; echo 2 >&2`, Output: &rest, Stdout: &stdout})
		require.NoError(b, err)
		require.Equal(b, 3000000, stdout.Len())
		require.Equal(b, "2\n", rest.String())
	})
}

func TestRefusalsAreFinalAndNameTheRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		tier   tier
		change func(*Policy, *Command)
		want   string
	}{
		"no sandbox":               {tier{}, func(p *Policy, _ *Command) { p.Mode = "partial" }, `sandbox.mode is "off"`},
		"untrusted code, partial":  {tier{Unsupervised, 4}, func(p *Policy, c *Command) { p.Mode, c.Untrusted = "auto", true }, `sandbox.mode is "partial"`},
		"untrusted code, macOS":    {tier{strength: Seatbelt}, func(p *Policy, c *Command) { p.Mode, c.Untrusted = "auto", true }, `sandbox.mode is "partial"`},
		"network, old Landlock":    {tier{LandlockOnly, 3}, func(p *Policy, _ *Command) { p.Network = true }, "sandbox.mode"},
		"forwarding, old Landlock": {tier{LandlockOnly, 3}, func(p *Policy, _ *Command) { p.ForwardPorts = []int{5432} }, "sandbox.mode"},
		"bad port":                 {tier{}, func(p *Policy, _ *Command) { p.ForwardPorts = []int{70000} }, "sandbox.forward_ports"},
		"bad variable":             {tier{}, func(p *Policy, _ *Command) { p.Env = []string{"=x"} }, "sandbox.env"},
		"relative path":            {tier{}, func(p *Policy, _ *Command) { p.ReadPaths = []string{"data"} }, "sandbox.read_paths"},
		"the whole host":           {tier{}, func(p *Policy, _ *Command) { p.ReadPaths = []string{"/"} }, "sandbox.read_paths"},
		"writable git directory":   {tier{}, func(p *Policy, _ *Command) { p.GitDir = p.CacheDir + "/git" }, "git directory"},
		"long script":              {tier{}, func(_ *Policy, c *Command) { c.Script += strings.Repeat(" ", 1<<17) }, "in a file"},
	} {
		t.Run(name, func(t *testing.T) {
			b, command := newBox(t, c.tier), Command{Script: "touch ran"}
			c.change(&b.Policy, &command)
			_, err := b.run(t.Context(), b.Policy, command)
			require.ErrorAs(t, err, new(*fault.Final))
			require.ErrorContains(t, err, c.want)
			require.NoFileExists(t, b.Dir+"/ran")
		})
	}
}

func TestOffRunsUntrustedCodeWithACleanEnvironment(t *testing.T) {
	t.Setenv("SOME_TOKEN", "marked-secret")
	b := newBox(t, tier{})
	result, err := Run(t.Context(), b.Policy, Command{Script: `cat "$ROOT/outside" && test -z "$SOME_TOKEN"`, Untrusted: true})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode)
}

func TestProbeFallsBack(t *testing.T) {
	onTiers(t, confined, func(b *box) { require.NoError(b, b.try(b.Context())) })
	onTiers(t, []string{"Landlock 4"}, func(b *box) {
		for limit, want := range map[string]string{
			"landlock": "Landlock only", "partial": `sandbox.mode is "partial"`, "landlock:2": "no network at all",
			"landlock:0": "No sandbox holds", "none": "No sandbox holds",
		} {
			found := probe(b.Context(), candidates(), limit)
			require.Contains(b, found.Warning("auto"), want)
			require.Contains(b, found.Notice, "user namespaces")
			require.Equal(b, want == "No sandbox holds", found.Strength == None)
		}
	})
}

func TestProbeNoticesConfinementThatEnforcesNothing(t *testing.T) {
	err := tier{}.try(t.Context())
	require.ErrorContains(t, err, "read a file outside")
	require.ErrorContains(t, err, "wrote a file outside")
}

func TestAnInterruptedProbeIsNotRemembered(t *testing.T) {
	probeResult = nil
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		require.Equal(t, None, Probe(ctx).Strength)
	}
	require.Nil(t, probeResult)
}
