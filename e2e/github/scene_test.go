// Package github_test drives the binary against the stand-in for GitHub.
package github_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

// scene is a shop on GitHub at Level 3, whose CI passes everything.
type scene struct {
	*e2etest.Project
	t     *testing.T
	hub   *hub.Server
	model *llmtest.Server
}

func newScene(t *testing.T, cart string, script ...llmtest.Reply) *scene {
	t.Helper()
	s := localScene(t, cart, script...)
	s.hub = hub.New(t, s.Dir)
	s.hub.OnPush(func(hub.Commit) []hub.Job { return job("test", hub.Success) })
	s.Env = append(s.Env, "SHOP_TOKEN="+s.hub.Token)
	s.Set("forge.repo", quoted(hub.Repo), "forge.kind", `"github"`, "forge.base_url", quoted(s.hub.URL), "forge.token", `"$SHOP_TOKEN"`)
	return s
}

func localScene(t *testing.T, cart string, script ...llmtest.Reply) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{Project: e2etest.New(t, e2etest.Shop(cart)), t: t, model: llmtest.New(t, script...)}
	s.Autonomous(s.model)
	s.Set("safety.first_cycle_observe_only", "false", "saturation.auto_halt", "false", "forge.checks_settle_seconds", "0",
		"forge.poll_seconds", "3600") // each `ooda run` has its changes look again
	return s
}

func quoted(text string) string { return fmt.Sprintf("%q", text) }

func job(name, result string) []hub.Job { return []hub.Job{{Name: name, Result: result}} }

// writes is a round in which the model writes one file.
func writes(path, content string) []llmtest.Reply {
	return []llmtest.Reply{e2etest.WriteFile(path, content), llmtest.Say("Wrote " + strings.TrimSpace(content) + ".")}
}

// propose gives a task, and carries its change on until it ends or waits.
func (s *scene) propose() state.Change {
	s.t.Helper()
	s.Ooda("task", "Add a greeting")
	s.Ooda("run")
	return s.change()
}

// carryOn has open changes look again, and carries them on until they end or wait.
func (s *scene) carryOn() state.Change {
	s.t.Helper()
	s.Ooda("run", "--cycles", "0")
	return s.change()
}

// cycleUntilChange runs cycles until one starts a change.
func (s *scene) cycleUntilChange() state.Change {
	s.t.Helper()
	for range 6 {
		if s.Ooda("run"); len(s.state().Changes) > 0 {
			break
		}
	}
	return s.change()
}

// serve starts `ooda up`, which polls briskly and has no cycle due after the first.
func (s *scene) serve() *e2etest.Process {
	s.t.Helper()
	s.Set("safety.min_cycle_interval_minutes", "600", "forge.poll_seconds", "0.5")
	return s.Up()
}

func (s *scene) state() state.State {
	s.t.Helper()
	return s.Await("there is a snapshot", func(*state.State) bool { return true })
}

func (s *scene) change() state.Change {
	s.t.Helper()
	changes := s.state().Changes
	require.Len(s.t, changes, 1)
	return changes[0].Change
}

// until waits for the only change to be as wanted.
func (s *scene) until(what string, holds func(state.Change) bool) state.Change {
	s.t.Helper()
	var last state.Change
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the change was last seen as %+v", last)
		}
	}()
	s.Await(what, func(now *state.State) bool {
		if len(now.Changes) == 0 {
			return false
		}
		last = now.Changes[0].Change
		held := holds(last)
		require.True(s.t, held || last.Open(), "it has ended before %s", what)
		return held
	})
	return last
}

func (s *scene) waitsFor(words string) state.Change {
	s.t.Helper()
	return s.until("it waits, saying "+words, func(c state.Change) bool { return strings.Contains(c.Wait.Why, words) })
}

func (s *scene) ends(outcome state.Outcome) state.Change {
	s.t.Helper()
	c := s.until("it ends", func(c state.Change) bool { return !c.Open() })
	require.Equal(s.t, outcome, c.Outcome, c.Reason)
	return c
}

func (s *scene) pull() hub.Pull {
	s.t.Helper()
	pulls := s.hub.Pulls()
	require.Len(s.t, pulls, 1)
	return pulls[0]
}

// comment returns our only comment.
func (s *scene) comment() string {
	s.t.Helper()
	var ours []string
	for _, c := range s.pull().Comments {
		if strings.HasPrefix(c.Body, "<!-- ooda:status -->") {
			ours = append(ours, c.Body)
		}
	}
	require.Len(s.t, ours, 1)
	return ours[0]
}

func (s *scene) confidence(domain string) string {
	now := s.state()
	return now.Domain(domain).Confidence.String()
}

// deploys sets up a deploy workflow and an endpoint, and counts the probes that follow a deploy.
func (s *scene) deploys() (probes *atomic.Int32) {
	probes = new(atomic.Int32)
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if len(s.hub.Deploys()) > 0 {
			probes.Add(1)
		}
	}))
	s.t.Cleanup(site.Close)
	s.Set("health_endpoints", "["+quoted(site.URL)+"]", "deploy_workflow", `"deploy.yml"`,
		"deploy_workflow_inputs", `{"stage": "live"}`, "deploy_health_wait_seconds", "0")
	return probes
}
