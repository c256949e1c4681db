package skills_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

// shop is a sound shop at level 3 that may write from its first cycle. No built-in domain has anything to do.
func shop(t *testing.T) *e2etest.Project {
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Set("domains.test_coverage.enabled", "false", "safety.skill_allowlist", "[]", "safety.first_cycle_observe_only", "false")
	return p
}

const (
	reads  = true
	writes = false
)

// teach writes a command skill, which is not committed. more is further front matter.
func teach(p *e2etest.Project, name string, readOnly bool, script, more string) {
	p.Write(gittest.Files{
		"skills/" + name + "/run.sh": script,
		"skills/" + name + "/SKILL.md": fmt.Sprintf("---\nname: %s\ndescription: Do %[1]s.\nooda_phase: observe\nversion: 1.0.0\n"+
			"run: sh run.sh\nsafety: {halt_check: true, read_only: %t}\n%s\n---\n", name, readOnly, more),
	})
}

// attend gives a skill a domain of the same name.
func attend(p *e2etest.Project, name string) {
	p.Set("domains."+name+".primary_skill", `"`+name+`"`)
}

func snapshot(t *testing.T, p *e2etest.Project) state.State {
	s, found, err := p.Home().Load()
	require.NoError(t, err)
	require.True(t, found)
	return s
}

func lastCycle(t *testing.T, p *e2etest.Project) state.Decision {
	log := snapshot(t, p).Log
	return log[len(log)-1]
}
