package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/sandbox"
)

func TestASandboxedShellNeedsASandboxThatLetsNothingOut(t *testing.T) {
	for key, rules := range map[string]config.Sandbox{
		"sandbox.mode": {Mode: config.SandboxOff}, "sandbox.network": {Network: true}, "sandbox.forward_ports": {ForwardPorts: []int{5432}},
	} {
		p, notice := InForce(t.Context(), config.Permissions{SandboxedShell: true}, rules)
		assert.False(t, p.SandboxedShell, key)
		assert.Contains(t, notice, key)
	}
	for strength := sandbox.None; strength <= sandbox.Full; strength++ {
		gap := sandboxGap(config.Sandbox{Mode: config.SandboxPartial}, func() sandbox.Strength { return strength })
		assert.Equal(t, strength == sandbox.Full, gap == "", strength)
	}
}
