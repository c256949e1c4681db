package skills

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
)

func contract(name string, readOnly bool, more, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: A skill.\nooda_phase: observe\nversion: 1.0.0\n"+
		"safety: {halt_check: true, read_only: %t}\n%s\n---\n%s", name, readOnly, more, body)
}

func project(t *testing.T, contracts map[string]string) string {
	dir := t.TempDir()
	for name, text := range contracts {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "skills", name), 0o755))
		if text != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "skills", name, "SKILL.md"), []byte(text), 0o644))
		}
	}
	return dir
}

func TestLoadSortsFoldersIntoKinds(t *testing.T) {
	registry := registryOf(project(t, map[string]string{
		"lint":        contract("lint", true, "run: make lint", ""),
		"review":      contract("review", true, "", "Read the code."),
		"notes":       "",
		"empty":       contract("empty", true, "", ""),
		"broken":      "---\nname: other\nooda_phase: ponder\nversion: one\nsafety: {halt_check: false, read_only: true}\n---\n",
		"huge":        contract("huge", true, "", strings.Repeat("x", 2<<20)),
		"check-tests": contract("check-tests", true, "run: exit 0", ""),
	}))
	kinds := map[string][]Kind{}
	for _, skill := range registry {
		kinds[skill.Name] = append(kinds[skill.Name], skill.Kind)
	}
	assert.Equal(t, map[string][]Kind{
		"scan-health": {BuiltIn}, "plan-backlog": {BuiltIn}, "run-deploy": {BuiltIn}, "dev-cycle": {BuiltIn}, "update-deps": {BuiltIn},
		"check-tests": {BuiltIn, Invalid},
		"lint":        {Command}, "review": {Model}, "empty": {Invalid}, "broken": {Invalid}, "huge": {Invalid},
	}, kinds)

	builtIn, _ := registry.Find("check-tests")
	assert.Equal(t, BuiltIn, builtIn.Kind, "a folder does not replace it")
	broken, _ := registry.Find("broken")
	require.Len(t, broken.Faults, 5)
	for _, key := range []string{"name", "description", "ooda_phase", "version", "halt_check"} {
		assert.Contains(t, strings.Join(broken.Faults, "\n"), key)
	}
}

func TestUnusedKeysAreNamedOnce(t *testing.T) {
	assert.Empty(t, registryOf(t.TempDir()).Notices())
	prefixed := func(name, more string) string {
		return strings.Replace(contract(name, true, more, "Read."), "halt_check", "branch_prefix: mine/, halt_check", 1)
	}
	registry := registryOf(project(t, map[string]string{"a": prefixed("a", ""), "b": prefixed("b", "domains: [style]")}))
	assert.Equal(t, []string{"skills/ has keys of OODA-loop that are unused here: domains, safety.branch_prefix"}, registry.Notices())
}

func TestUnfitNamesWhatKeepsASkillFromRunning(t *testing.T) {
	registry := registryOf(project(t, map[string]string{
		"lint":   contract("lint", true, "run: make lint", ""),
		"old":    contract("old", true, "run: make\nstatus: deprecated", ""),
		"format": contract("format", false, "run: make format", ""),
		"review": contract("review", true, "", "Read the code."),
		"broken": "no front matter",
	}))
	for _, c := range []struct {
		skill        string
		level, cycle int
		want         string
	}{
		{"lint", 0, 1, ""},
		{"missing", 3, 2, "ooda skill new missing"},
		{"broken", 3, 2, "invalid"},
		{"old", 3, 2, "deprecated"},
		{"format", 2, 2, "level 2"},
		{"format", 3, 1, "first cycle"},
		{"format", 3, 2, ""},
		{"review", 3, 2, "no model"},
		{"dev-cycle", 3, 2, "no model"},
		{"scan-health", 3, 2, "health_endpoints"},
		{"check-tests", 3, 2, "test_command"},
		{"plan-backlog", 3, 2, "no issues"},
		{"run-deploy", 3, 2, "after a merge"},
	} {
		cfg := config.Default()
		cfg.Safety.SkillAllowlist, cfg.ProgressiveComplexity.CurrentLevel = nil, c.level
		why := registry.WhyCannotRun(cfg, c.skill, c.cycle, "no model")
		assert.Contains(t, why, c.want, c)
		assert.Equal(t, c.want == "", why == "", c)
	}
	assert.Contains(t, registry.WhyCannotRun(config.Default(), "lint", 2, ""), "skill_allowlist")
}

func TestCaps(t *testing.T) {
	registry := registryOf(project(t, map[string]string{
		"review":   contract("review", true, "", "Read."),
		"audit":    strings.Replace(contract("audit", true, "", "Read."), "halt_check", "cost_limit_usd: 0.5, halt_check", 1),
		"unlisted": contract("unlisted", true, "", "Read."),
		"lint":     contract("lint", true, "run: make lint", ""),
	}))
	cfg := config.Default()
	cfg.Safety.SkillAllowlist = []string{"review", "audit", "lint"}
	assert.Equal(t, 6*units.Dollar/10, registry.CycleCap(cfg), "only model skills that may run")
	cfg.Skills = map[string]config.Skill{"audit": {CostLimit: new(units.Money(0))}}
	assert.Equal(t, units.Dollar/10, registry.CycleCap(cfg), "the config wins over the contract")
}

func TestCreateWritesValidSkillsAndOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, example := range []Template{{Name: "null"}, {Name: "404", Writes: true}, {Name: "c", Model: true}, {Name: "d", Model: true, Writes: true}} {
		folder, err := Create(dir, example)
		require.NoError(t, err)
		skill, _ := registryOf(dir).Find(example.Name)
		assert.Empty(t, skill.Faults)
		assert.Equal(t, example.Model, skill.Kind == Model)
		assert.Equal(t, example.Writes, !skill.ReadOnly)

		require.NoError(t, os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte("mine"), 0o644))
		_, err = Create(dir, example)
		require.ErrorIs(t, err, fs.ErrExist)
		text, _ := os.ReadFile(filepath.Join(folder, "SKILL.md"))
		assert.Equal(t, "mine", string(text))
	}
}

func registryOf(dir string) Registry {
	return NewRegistry(trust.Preview(context.Background(), store.Locate(dir)).Skills)
}
