package activities

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/store"
)

const (
	snapshotPoll = 10 * time.Millisecond
	snapshotWait = 8 * time.Second
)

// SaveResult is the result of Save.
type SaveResult struct {
	Refusal string `json:"refusal,omitempty"` // the snapshot is newer than this run, which must not go on
}

// Save writes the snapshot.
func (a *Activities) Save(ctx context.Context, s state.State) (SaveResult, error) {
	return withHeartbeat(ctx, a, s.Project, func(_ context.Context, p *ProjectEnv) (SaveResult, error) {
		err := p.home.Save(&s)
		if errors.Is(err, store.ErrNewerFormat) || errors.Is(err, store.ErrNewerState) {
			return SaveResult{Refusal: err.Error()}, nil
		}
		return SaveResult{}, err
	})
}

// AwaitSaved returns once the snapshot holds the record that a change has reported.
func (a *Activities) AwaitSaved(ctx context.Context, in StepInput) (None, error) {
	return withHeartbeat(ctx, a, in.Project, func(ctx context.Context, p *ProjectEnv) (None, error) {
		ctx, cancel := context.WithTimeout(ctx, snapshotWait)
		defer cancel()
		for {
			s, _, _ := p.home.Load() // the Project writes over one that cannot be read
			if c := s.Change(in.Change.ID); c != nil && c.Seq >= in.Change.Seq {
				return None{}, nil
			}
			select {
			case <-ctx.Done():
				return None{}, fault.Waitf(0, "its next step must be in the snapshot first, and that has not been written: is the disk full?")
			case <-time.After(snapshotPoll):
			}
		}
	})
}

// CycleCost returns what the conversations of a cycle that was cut short have cost, as their transcripts have it.
func CycleCost(home store.Home, cycle *state.RunningCycle) (cost units.Money) {
	if cycle == nil {
		return 0
	}
	dir := home.Path("cycles", CycleRef{Number: cycle.Number, StartedAt: cycle.StartedAt}.name())
	skills, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return engine.CostUnknown
	}
	for _, skill := range skills {
		if !skill.IsDir() {
			continue
		}
		usage, err := llm.Open(filepath.Join(dir, skill.Name(), store.Transcript), nil).Usage()
		if err != nil {
			return engine.CostUnknown
		}
		cost += usage.Cost
	}
	return cost
}
