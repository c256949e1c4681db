package skills_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/testenv"
)

func TestASlowButSteadyEndpointStopsWarning(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(4 * time.Second) }))
	defer site.Close()
	p := shop(t)
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]")
	p.Ooda("run", "--cycles", "4")
	require.Len(t, p.Status().Alerts, 1)
	assert.Contains(t, p.Ooda("lens", "service_health"), "(0.60, applies)")
	p.Ooda("run")
	assert.Empty(t, p.Status().Alerts)

	p.Ooda("lens", "reset", "service_health")
	assert.Contains(t, p.Ooda("lens", "service_health", "--json"), `"learned_thresholds": []`)
	p.Ooda("run")
	assert.Len(t, p.Status().Alerts, 1)
}
