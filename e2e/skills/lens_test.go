package skills_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestASlowButSteadyEndpointStopsWarning(t *testing.T) {
	long(t)
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(4 * time.Second) }))
	defer site.Close()
	p := shop(t)
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]")
	p.Ooda("run", "--cycles", "4")
	require.Len(t, p.Status().Alerts, 1)
	assert.Contains(t, p.Ooda("lens", "service_health"), "(0.60, applies)")
	p.Ooda("run")
	assert.Empty(t, p.Status().Alerts)

	require.NoError(t, os.Remove(p.Home().LensPath("service_health")))
	p.Ooda("run")
	assert.Len(t, p.Status().Alerts, 1)
}

func TestAFlakyTestStopsRaisingActions(t *testing.T) {
	long(t)
	p := shop(t)
	p.Set("domains.test_coverage.enabled", "true", "progressive_complexity.current_level", "1")
	pending := func() bool {
		return slices.ContainsFunc(p.Status().Actions, func(a state.Action) bool { return a.Status == state.Pending })
	}
	for i := range 4 {
		p.Commit("Work", gittest.Files{"cart.sh": e2etest.Flaky, "work": strconv.Itoa(i)})
		p.Ooda("run")
	}
	assert.Contains(t, p.Ooda("lens", "test_coverage"), "flaky: adds (0.60, applies)")

	p.Commit("Fail twice running", gittest.Files{"cart.sh": e2etest.Broken})
	p.Ooda("run")
	assert.False(t, pending())

	p.Ooda("lens", "reset", "test_coverage")
	assert.Contains(t, p.Ooda("lens", "test_coverage", "--json"), `"discovered_signals": []`)
	p.Ooda("run")
	assert.True(t, pending())
}
