package activities

import (
	"encoding/json"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/workspace"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

func (s *stepEnv) testMemory(domain string) checktests.Memory {
	return testMemoryOf(s.home.Saved(domain, engine.CheckTests))
}

func testMemoryOf(run state.SkillRun) (memory checktests.Memory) {
	if json.Unmarshal(run.Memory, &memory) != nil {
		return checktests.Memory{}
	}
	return memory
}

// withConclusion keeps a run that found a search open from overwriting what that has concluded since.
func withConclusion(run, current state.SkillRun) state.SkillRun {
	if run.Report.Search == "" {
		return run
	}
	if memory := testMemoryOf(current); memory.Search != run.Report.Search || memory.Conclusion == nil {
		return run
	}
	current.Run = run.Run
	return current
}

// saveTestMemory saves what has been learned of a run, unless a later run has taken its place.
func (s *stepEnv) saveTestMemory(domain string, report state.Report, memory checktests.Memory) error {
	data, err := json.Marshal(memory)
	if err != nil {
		return err
	}
	return s.home.UpdateSaved(domain, engine.CheckTests, func(current state.SkillRun) state.SkillRun {
		if testMemoryOf(current).Search != memory.Search {
			return current
		}
		return current.With(report, data)
	})
}

// markTestsStale has check-tests set up and run the tests again, since a later run has come out otherwise than its last.
func (s *stepEnv) markTestsStale() error {
	domain := engine.TestDomain(s.cfg)
	if s.testMemory(domain).Commit == "" {
		return nil
	}
	return s.home.UpdateSaved(domain, engine.CheckTests, func(current state.SkillRun) state.SkillRun {
		memory := testMemoryOf(current)
		memory.Stale = true
		current.Memory, _ = json.Marshal(memory) // it was just decoded
		return current
	})
}

// lastTests returns what check-tests remembers, and whether its result holds for a commit.
func (s *stepEnv) lastTests(commit string, now time.Time) (checktests.Memory, bool) {
	if s.cfg.TestSource == config.TestsForge {
		return checktests.Memory{}, false
	}
	in := checktests.Input{Project: workspace.Options{Config: s.cfg}, Head: commit, Now: now, Memory: s.testMemory(engine.TestDomain(s.cfg))}
	return in.Memory, in.HasVerdict()
}
