package safety

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/diff"
)

func TestOwnFile(t *testing.T) {
	for name, own := range map[string]bool{
		"config.json": true, "Config.JSON": true, "ooda.json": true, ".agent/settings.toml": true, "ops/STOP": true,
		"agent/safety/HALT": true, "agent/safety/HALT/x": true, "agent/state/evolve/state.json": true,
		"agent": true, ".agent": true, "agent/safety": true, "ops": true,
		"web/config.json": false, "agent/main.go": false, "agent/safety/halt.go": false, "agents": false,
		"agent/state/state.go": false, "agent/state/backlog/lens.json": true, ".agent/notes.md": false,
	} {
		for _, f := range []diff.File{{Path: name}, {Path: "moved", OldPath: name, Status: diff.Renamed}} {
			assert.Equal(t, own, OwnFile([]diff.File{f}, "config.json", "./ops/STOP", "", "/agent/state/evolve/", "/agent/state/*/lens.json") == name, name)
		}
	}
}
