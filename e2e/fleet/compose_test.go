package fleet_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ooda/ooda/e2e/e2etest"
)

type composeFile struct {
	Services map[string]struct{ Ports, Networks []string }
	Networks map[string]struct {
		Internal bool
		Options  map[string]string `yaml:"driver_opts"`
	}
}

func readCompose(t *testing.T, name string) (file composeFile) {
	data, err := os.ReadFile(filepath.Join(e2etest.Root(), name))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, &file))
	return file
}

func TestComposePublishesTemporalOnlyThroughItsOverride(t *testing.T) {
	base, override := readCompose(t, "docker-compose.yml"), readCompose(t, "docker-compose.ports.yml")
	signedIn := map[string][]string{"console": {"127.0.0.1:8234:8234"}}
	for name, service := range base.Services {
		assert.Equal(t, signedIn[name], service.Ports, name)
		assert.NotEmpty(t, service.Networks, "%s is on the default network", name)
	}
	for _, name := range []string{"postgres", "temporal", "ui"} {
		for _, network := range base.Services[name].Networks {
			assert.True(t, base.Networks[network].Internal, network)
			assert.Equal(t, "true", base.Networks[network].Options["com.docker.network.bridge.inhibit_ipv4"], network)
		}
	}
	assert.Equal(t, []string{"127.0.0.1:7233:7233"}, override.Services["temporal"].Ports)
	assert.Equal(t, []string{"127.0.0.1:8233:8233"}, override.Services["ui"].Ports)
}
