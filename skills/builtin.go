package skills

import (
	"context"
	"encoding/json"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	checktests "github.com/ooda/ooda/skills/check-tests"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
	planbacklog "github.com/ooda/ooda/skills/plan-backlog"
	rundeploy "github.com/ooda/ooda/skills/run-deploy"
	scanhealth "github.com/ooda/ooda/skills/scan-health"
	updatedeps "github.com/ooda/ooda/skills/update-deps"
)

// RunDeploy is the built-in skill that deploys.
const RunDeploy = "run-deploy"

// builtIn is a skill that is compiled into ooda.
type builtIn struct {
	name       string
	contract   []byte // its SKILL.md
	needsRepo  bool
	needsModel bool
	// mayEdit marks a skill that reports at every level, and runs commands that edit where the config lets it write.
	mayEdit bool
	// whyCannotRun, if set, returns why the skill cannot run in a cycle with this config, or "".
	whyCannotRun func(config.Config) string
	// run is nil for a skill that a workflow runs in many steps.
	run func(context.Context, Input) (Output, error)
}

// builtIns is every built-in skill. To add one, add its folder and a row here,
// and unless it is off until enabled, put its name in the default of safety.skill_allowlist.
var builtIns = []builtIn{
	{
		name: engine.CheckTests, contract: checktests.Contract, needsRepo: true, run: withMemory(checkTests),
		whyCannotRun: func(cfg config.Config) string {
			return when(cfg.TestCommand == "" && len(cfg.CheckCommands) == 0 && cfg.TestSource != config.TestsForge, "test_command is not set")
		},
	},
	{name: engine.DevCycle, contract: devcycle.Contract, needsRepo: true, needsModel: true},
	{
		name: "plan-backlog", contract: planbacklog.Contract, needsRepo: true, run: planBacklog,
		whyCannotRun: func(cfg config.Config) string {
			return when(!cfg.Forge.Hosted(), "the "+cfg.Forge.Kind+" forge has no issues")
		},
	},
	{
		name: RunDeploy, contract: rundeploy.Contract, needsRepo: true,
		whyCannotRun: func(config.Config) string { return "run-deploy runs after a merge, not in a cycle" },
	},
	{
		name: "scan-health", contract: scanhealth.Contract, run: withMemory(scanHealth),
		whyCannotRun: func(cfg config.Config) string {
			return when(len(cfg.HealthEndpoints) == 0, "health_endpoints is empty")
		},
	},
	{name: engine.UpdateDeps, contract: updatedeps.Contract, needsRepo: true, mayEdit: true, run: updateDeps},
}

func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}

func checkTests(ctx context.Context, in Input, memory checktests.Memory) (state.Report, checktests.Memory, error) {
	ci, _ := in.Forge.(forge.CI)
	return checktests.Run(ctx, checktests.Input{
		Project: in.Project, Head: in.Head, Lens: in.Lens, Memory: memory, Now: in.Now, LogPath: in.LogPath, CI: ci,
		Run: in.Run, LogName: in.LogName, Fresh: in.Fresh,
	})
}

func planBacklog(ctx context.Context, in Input) (Output, error) {
	tracker, ok := in.Forge.(forge.Tracker)
	if !ok {
		return Output{}, failuref("the %s forge has no issues", in.Project.Config.Forge.Kind)
	}
	issues, err := tracker.Issues(ctx)
	return Output{Report: planbacklog.Judge(issues, in.Project.Config.Backlog.Auto, in.Issues)}, err
}

func scanHealth(ctx context.Context, in Input, memory scanhealth.Memory) (state.Report, scanhealth.Memory, error) {
	readings, err := scanhealth.Probe(ctx, in.Project.Config)
	report, memory := scanhealth.Judge(readings, in.Lens, memory)
	return report, memory, err
}

// withMemory gives a skill what it kept from its last run, in its own type. Memory that cannot be read means a first run.
func withMemory[M any](run func(context.Context, Input, M) (state.Report, M, error)) func(context.Context, Input) (Output, error) {
	return func(ctx context.Context, in Input) (Output, error) {
		var before M
		if json.Unmarshal(in.Memory, &before) != nil {
			before = *new(M)
		}
		report, after, err := run(ctx, in, before)
		if err != nil {
			return Output{}, err
		}
		memory, err := json.Marshal(after)
		return Output{Report: report, Memory: memory}, err
	}
}
