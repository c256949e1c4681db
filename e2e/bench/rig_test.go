//go:build linux

package bench_test

import (
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

// rig is a project, with `ooda server` running in its folder and a client of that.
type rig struct {
	*e2etest.Project
	b        *testing.B
	server   *e2etest.Process
	temporal client.Client
}

func newRig(b *testing.B, p *e2etest.Project) *rig {
	r := &rig{Project: p, b: b}
	r.server = r.service("server", "--port", "0", "--ui-port", "0")
	var info embedded.Info
	e2etest.Eventually(b, "the server is up", func() (up bool) {
		info, up = embedded.Find(p.Home().Path())
		return up
	})
	var err error
	r.temporal, err = client.Dial(client.Options{
		HostPort: info.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}}, // as ooda's own client on loopback
	})
	require.NoError(b, err)
	b.Cleanup(r.temporal.Close)
	return r
}

// service starts a command that runs until the benchmark ends.
func (r *rig) service(args ...string) *e2etest.Process {
	command := r.Command(args...)
	if *profiles == "" {
		return e2etest.Start(r.b, command)
	}
	require.NoError(r.b, os.MkdirAll(*profiles, 0o755))
	var err error
	command.Path, err = os.Executable()
	require.NoError(r.b, err)
	command.Env = append(command.Env, profileVariable+"="+filepath.Join(*profiles, strings.ReplaceAll(r.b.Name(), "/", "-")+"-"+args[0]))
	process := e2etest.Start(r.b, command)
	r.b.Cleanup(func() { process.Stop() }) // a killed one writes no profile
	return process
}

// worker serves folders on the rig's server.
func (r *rig) worker(dirs ...string) *e2etest.Process {
	return r.service(append([]string{"worker", "--grace", "0s"}, dirs...)...)
}

// copies makes n projects like the rig's, each named after its folder and with the config that it is given.
func (r *rig) copies(n int, config func(name string) string) (dirs []string) {
	parent := r.b.TempDir()
	for i := range n {
		name := fmt.Sprintf("p%04d", i)
		dir := filepath.Join(parent, name)
		require.NoError(r.b, os.CopyFS(filepath.Join(dir, ".git"), os.DirFS(r.Path(".git"))))
		require.NoError(r.b, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config(name)), 0o600))
		dirs = append(dirs, dir)
	}
	return dirs
}

func (r *rig) describe(id, run string) *workflowpb.WorkflowExecutionInfo {
	described, err := r.temporal.DescribeWorkflowExecution(r.b.Context(), id, run)
	require.NoError(r.b, err)
	return described.GetWorkflowExecutionInfo()
}

// took is how long a closed workflow ran, by the server's clock.
func (r *rig) took(id string) time.Duration {
	info := r.describe(id, "")
	require.NotNil(r.b, info.GetCloseTime(), id)
	return info.GetCloseTime().AsTime().Sub(info.GetStartTime().AsTime())
}

// cycleTook is how long a project's nth cycle ran. It must have run a skill, and succeeded.
func (r *rig) cycleTook(dir string, n int) time.Duration {
	s := snapshot(r.b, dir)
	d := decision(r.b, dir, n)
	require.Equal(r.b, state.Succeeded, d.Result, d.Reason)
	require.NotEmpty(r.b, d.Runs)
	return r.took(workflows.CycleID(s.Project, n))
}

// historyKiB is the size of all histories on the server.
func (r *rig) historyKiB() float64 {
	var bytes int64
	for request := (&workflowservice.ListWorkflowExecutionsRequest{}); ; {
		page, err := r.temporal.ListWorkflow(r.b.Context(), request)
		require.NoError(r.b, err)
		for _, listed := range page.GetExecutions() {
			bytes += r.describe(listed.GetExecution().GetWorkflowId(), listed.GetExecution().GetRunId()).GetHistorySizeBytes()
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return float64(bytes) / 1024
		}
	}
}

func snapshot(b *testing.B, dir string) state.State {
	s, _, err := store.HomeOf(dir).Load()
	require.NoError(b, err)
	return s
}

func decision(b *testing.B, dir string, cycle int) state.Decision {
	log, err := store.HomeOf(dir).Decisions(math.MaxInt)
	require.NoError(b, err)
	d := state.Find(log, func(d state.Decision) bool { return d.Cycle == cycle })
	require.NotNil(b, d, "cycle %d of %s", cycle, dir)
	return *d
}

// awaitCycles waits until each project has ended its nth cycle.
func awaitCycles(b *testing.B, n int, dirs ...string) {
	for _, dir := range dirs {
		await(b, fmt.Sprintf("%s has had %d cycles", dir, n), func() bool { return snapshot(b, dir).CycleCount >= n })
	}
}
