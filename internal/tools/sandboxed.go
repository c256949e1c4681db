package tools

import (
	"context"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/sandbox"
)

// InForce returns the permissions as they hold on this host. If that is without
// sandboxed_shell, because a command could have effects outside its checkout, notice says why.
func InForce(ctx context.Context, p config.Permissions, rules config.Sandbox) (_ config.Permissions, notice string) {
	if !p.SandboxedShell {
		return p, ""
	}
	if gap := sandboxGap(rules, func() sandbox.Strength { return sandbox.Probe(ctx).Strength }); gap != "" {
		p.SandboxedShell, notice = false, "permissions.sandboxed_shell has no effect while "+gap
	}
	return p, notice
}

func sandboxGap(rules config.Sandbox, strength func() sandbox.Strength) string {
	switch {
	case rules.Mode == config.SandboxOff:
		return `sandbox.mode is "off"`
	case rules.Network:
		return "sandbox.network is on"
	case len(rules.ForwardPorts) > 0:
		return "sandbox.forward_ports has a port"
	case strength() != sandbox.Full:
		return "this host has no full sandbox"
	}
	return ""
}
