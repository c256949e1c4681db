//go:build linux

package bench_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

// cycleSteps is the number of activities in a cycle with one skill.
const cycleSteps = 6

func bareWorkflow(ctx workflow.Context) error {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for range cycleSteps {
		if err := workflow.ExecuteActivity(ctx, emptyActivity).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func emptyActivity(context.Context) error { return nil }

const emptySkill = `---
name: empty
description: Do nothing.
ooda_phase: observe
version: 1.0.0
run: "true"
safety: {halt_check: true, read_only: true}
---
`

// BenchmarkCycle sets a cycle whose skill does nothing against a workflow of as many empty activities, on one server.
func BenchmarkCycle(b *testing.B) {
	b.Run("skill=built-in", func(b *testing.B) { // check-tests, on a commit that it has tested
		p := e2etest.New(b, e2etest.Shop(e2etest.Sound))
		p.Set("test_command", `"sh test.sh"`)
		compareCycles(b, p)
	})
	b.Run("skill=command", func(b *testing.B) { // which gets a fresh checkout and a sandbox
		p := e2etest.New(b, e2etest.Shop(e2etest.Sound))
		p.Write(gittest.Files{"skills/empty/SKILL.md": emptySkill})
		p.Set("domains.empty.primary_skill", `"empty"`, "safety.skill_allowlist", "[]")
		compareCycles(b, p)
	})
}

// compareCycles takes turns with the two, so that a change in the machine's speed falls on both.
func compareCycles(b *testing.B, p *e2etest.Project) {
	p.Set("safety.min_cycle_interval_minutes", "0", "saturation.auto_halt", "false")
	r := newRig(b, p)
	bareWorker := worker.New(r.temporal, "bare", worker.Options{})
	bareWorker.RegisterWorkflow(bareWorkflow)
	bareWorker.RegisterActivity(emptyActivity)
	require.NoError(b, bareWorker.Start())
	defer bareWorker.Stop()
	r.worker(p.Dir)

	var bare, cycles samples
	turn, done := sized(20), 0
	for range sized(5) {
		first := done + 2 // one to warm up
		awaitCycles(b, first+turn-1, p.Dir)
		p.Ooda("halt")
		done = p.Await("it is still", func(s *state.State) bool { return settled(*s) }).CycleCount
		for n := range turn {
			cycles = append(cycles, r.cycleTook(p.Dir, first+n))
		}
		for range turn {
			options := client.StartWorkflowOptions{ID: fmt.Sprint("bare/", len(bare)), TaskQueue: "bare"}
			run, err := r.temporal.ExecuteWorkflow(b.Context(), options, bareWorkflow)
			require.NoError(b, err)
			require.NoError(b, run.Get(b.Context(), nil))
			bare = append(bare, r.took(options.ID))
		}
		require.NoError(b, os.Remove(p.Path(safety.HaltFile)))
	}
	figures{"bare-ms": bare.median(), "cycle-ms": cycles.median(), "ratio": cycles.median() / bare.median()}.report(b)
}
