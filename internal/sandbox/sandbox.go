// Package sandbox runs commands that we do not trust. A command writes only its
// checkout, a private temporary folder and its project's cache; reads only
// those, system folders and toolchains; gets a clean environment; and cannot
// reach Temporal. All that it spawns dies with it, or with the worker.
//
// docs/sandbox.md says what holds on which host.
package sandbox

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
)

// Policy is what a command may reach. Paths are absolute. Where rules nest, the
// one for the deeper path stands.
type Policy struct {
	// Mode is the config's sandbox.mode. With "off" the environment is still clean, and the process tree still dies.
	Mode string
	// Dir is the writable checkout, and the working directory.
	Dir string
	// ProjectDir is the user's own working tree, if there is one. Commands get the
	// registries and tool versions that the user's settings give there.
	ProjectDir string
	// GitDir is readable and never writable. It lies outside Dir and CacheDir.
	GitDir string
	// CacheDir is the project's writable cache, made if missing. It holds HOME and
	// the package caches. Commands control its content: trust nothing in it.
	CacheDir string
	// ReadPaths are further readable files and folders. "~/" is the user's home.
	ReadPaths []string
	// Hide lists folders that stay invisible even below a readable one.
	Hide []string
	// Env holds KEY=VALUE pairs that win over ours. A GOCACHE among them is writable.
	Env []string
	// Network opens DNS and the usual ports of outside hosts.
	Network bool
	// ForwardPorts are TCP ports of the host's loopback that appear on the sandbox's.
	ForwardPorts []int
	// DenyPorts are never reachable on any address, even if in ForwardPorts.
	DenyPorts []int
}

// Command is a shell script to run.
type Command struct {
	// Script is run by bash if there is one, else by sh.
	Script string
	// Timeout ends the command; 0 means no limit.
	Timeout time.Duration
	// Untrusted marks model-written code, which needs more than a partial strength.
	Untrusted bool
	// Stdin is its standard input.
	Stdin string
	// Output receives standard output and standard error; nil discards them.
	Output io.Writer
	// Stdout, if set, receives standard output in place of Output.
	// The two are never written to at the same time.
	Stdout io.Writer
}

// Result is how a command ended.
type Result struct {
	ExitCode int // 128 plus the signal's number if it was killed
	TimedOut bool
	Duration time.Duration
}

// Run runs a command and returns once nothing that it started is left. A
// non-zero exit and a timeout are results, not errors. If ctx ends first the
// error is its cause. What no retry would mend is a *fault.Final.
func Run(ctx context.Context, policy Policy, command Command) (Result, error) {
	var with tier
	if policy.Mode != config.SandboxOff {
		found := Probe(ctx)
		with = tier{found.Strength, found.landlock}
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return with.run(ctx, policy, command)
}

// Linux takes no longer argument than 128 KiB.
const (
	maxScriptBytes  = 128<<10 - 1
	maxForwardPorts = 64
)

func (t tier) admit(policy Policy, command Command) error {
	if refusal := t.strength.Refusal(policy.Mode, command.Untrusted); refusal != "" {
		return fault.Finalf("%s", refusal)
	}
	const remedy = `"ooda doctor" says how to get the full sandbox; sandbox.mode "off" runs commands unconfined`
	switch {
	case t.lacksPortRules() && (policy.Network || len(policy.forwarded()) > 0):
		return fault.Finalf("the command needs the network, and this kernel cannot then keep it from Temporal: %s", remedy)
	case len(command.Script) > maxScriptBytes:
		return fault.Finalf("the command is %d bytes long and the limit is %d: put it in a file", len(command.Script), maxScriptBytes)
	case strings.ContainsRune(command.Script, 0):
		return fault.Finalf("the command holds a NUL byte, which no shell accepts")
	}
	return policy.validate()
}

func (p Policy) validate() error {
	if !filepath.IsAbs(p.Dir) || !filepath.IsAbs(p.CacheDir) {
		return fault.Finalf("the sandbox needs absolute paths for the checkout and the cache, not %q and %q", p.Dir, p.CacheDir)
	}
	for _, path := range p.ReadPaths {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return fault.Finalf(`sandbox.read_paths: %q must be absolute or begin with "~/"`, path)
		}
	}
	for _, path := range p.Hide {
		if !filepath.IsAbs(path) {
			return fault.Finalf("the sandbox needs an absolute path to hide, not %q", path)
		}
	}
	for i, pair := range p.Env {
		if strings.Index(pair, "=") < 1 || strings.ContainsRune(pair, 0) {
			return fault.Finalf("sandbox.env: entry %d must have the form KEY=VALUE", i+1)
		}
	}
	if len(p.ForwardPorts) > maxForwardPorts {
		return fault.Finalf("sandbox.forward_ports: %d ports are listed and the limit is %d", len(p.ForwardPorts), maxForwardPorts)
	}
	for _, port := range p.ForwardPorts {
		if port < 1 || port > maxPort {
			return fault.Finalf("sandbox.forward_ports: %d must be from 1 to %d", port, maxPort)
		}
	}
	return nil
}

// extra returns the value that Env gives a variable.
func (p Policy) extra(name string) string {
	for _, pair := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}
