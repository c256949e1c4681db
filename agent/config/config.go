// Package config reads and edits the operator's two files: config.json (or
// ooda.json) and .agent/settings.toml.
//
// The structs mirror the files, and their tags say what each key allows: see
// package schema.
package config

import (
	"slices"

	"github.com/ooda/ooda/agent/units"
)

// Config is the configuration in effect: the file laid over the defaults.
type Config struct {
	Project       ProjectInfo `json:"project"`
	Mission       string      `json:"mission"`
	DefaultBranch string      `json:"default_branch" is:"branch"` // empty: ask the repository
	StateDir      string      `json:"state_dir" is:"path"`        // empty: ooda/ in the git directory

	TestCommand      string   `json:"test_command"`
	TestCommandQuick string   `json:"test_command_quick"`
	TestTimeout      Seconds  `json:"test_timeout_seconds" range:"0.001,604800"`
	TestSource       string   `json:"test_source" oneof:"local,forge"`
	TestJUnitXML     string   `json:"test_junit_xml" is:"glob"`
	CheckCommands    []string `json:"check_commands" is:"command"` // linters, type checkers and the like
	SetupCommand     string   `json:"setup_command"`
	SetupEnv         []string `json:"setup_env" is:"variable"` // names of variables that setup may have
	SetupTimeout     Seconds  `json:"setup_timeout_seconds" range:"0.001,604800"`

	OnRed  string `json:"on_red" oneof:"fix,fix_then_revert,revert"`
	Search Search `json:"search"`

	HealthEndpoints    []Endpoint `json:"health_endpoints"`
	HealthCheckTimeout Seconds    `json:"health_check_timeout_seconds" range:"0.001,3600"`

	DeployWorkflow       string            `json:"deploy_workflow"`
	DeployWorkflowInputs map[string]string `json:"deploy_workflow_inputs" is:"scalar"`
	DeployMonitorTimeout Seconds           `json:"deploy_monitor_timeout_seconds" range:"0.001,604800"`
	DeployHealthWait     Seconds           `json:"deploy_health_wait_seconds" range:"0,86400"`

	Domains               map[string]Domain     `json:"domains" keys:"domain"`
	DomainDependencies    map[string]Dependency `json:"domain_dependencies" keys:"name"`
	Implementation        Implementation        `json:"implementation"`
	ProgressiveComplexity ProgressiveComplexity `json:"progressive_complexity"`
	Scoring               Scoring               `json:"scoring"`
	Confidence            Confidence            `json:"confidence"`
	Signals               Signals               `json:"signals"`
	Saturation            Saturation            `json:"saturation"`
	Memory                Memory                `json:"memory"`
	Backlog               Backlog               `json:"backlog"`

	Updates Updates `json:"updates"`

	Safety Safety           `json:"safety"`
	Cost   Cost             `json:"cost"`
	Skills map[string]Skill `json:"skills" keys:"name"`

	Forge         Forge         `json:"forge"`
	LLM           LLM           `json:"llm"`
	Author        Author        `json:"author"`
	Sandbox       Sandbox       `json:"sandbox"`
	Notifications Notifications `json:"notifications"`
	Retention     Retention     `json:"retention"`
	Server        Server        `json:"server"`
	Console       Console       `json:"console"`
}

// Server says who may use the embedded Temporal server.
type Server struct {
	AllowUsers []string `json:"allow_users"` // other users of the machine, by name or number
}

// Auto as TestCommand or SetupCommand has the command detected at each commit.
const Auto = "auto"

// The values of Config.TestSource.
const (
	TestsLocal = "local"
	TestsForge = "forge"
)

// The values of Config.OnRed.
const (
	OnRedFix           = "fix"
	OnRedFixThenRevert = "fix_then_revert"
	OnRedRevert        = "revert"
)

// Search bounds the search for the commit that broke the tests.
type Search struct {
	MaxMinutes Minutes `json:"max_minutes" range:"0,10080"`
}

// Autonomous is the highest level, the only one at which the agent writes.
const Autonomous = 3

// LocalChecks returns the check commands that a run makes, each once. Where the
// forge's CI judges, they go only with the quick command, since nothing else runs here.
func (c Config) LocalChecks() (commands []string) {
	if c.TestSource == TestsForge && c.TestCommandQuick == "" {
		return nil
	}
	for _, command := range c.CheckCommands {
		if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// Level returns the current level, from 0 to Autonomous.
func (c Config) Level() int { return c.ProgressiveComplexity.CurrentLevel }

// ProjectInfo names the project, and with it its workflows.
type ProjectInfo struct {
	Name string `json:"name" is:"project"`
}

// Endpoint is one health check. The file may give a bare URL in its place.
type Endpoint struct {
	URL            string `json:"url" need:"bare" is:"url"`
	Method         string `json:"method" oneof:"GET,HEAD,POST,OPTIONS"`
	ExpectedStatus int    `json:"expected_status,omitempty" range:"100,599"` // 0 when not stated
}

// Domain is one area that the agent attends to.
type Domain struct {
	Weight           float64  `json:"weight" range:"0,1000"`
	PrimarySkill     string   `json:"primary_skill" is:"name"`
	Chain            []string `json:"chain" is:"name"`
	Enabled          bool     `json:"enabled"`
	Status           string   `json:"status" oneof:"active,available,disabled"`
	MinInterval      Hours    `json:"min_interval_hours" range:"0,8760"`
	MissionAlignment float64  `json:"mission_alignment" range:"0,1"`
}

// StatusActive is the only Domain.Status under which a domain runs.
const StatusActive = "active"

// Active reports whether the config lets the domain run.
func (d Domain) Active() bool { return d.Enabled && d.Status == StatusActive }

// Dependency says which domains the events of a source domain affect.
type Dependency struct {
	DependsOn     []string `json:"depends_on" is:"name"` // the affected domains
	CascadeEvents []string `json:"cascade_events"`
}

// Implementation switches the writing of changes at the highest level.
type Implementation struct {
	Enabled bool `json:"enabled"`
}

// ProgressiveComplexity holds how much the agent is trusted with.
type ProgressiveComplexity struct {
	CurrentLevel int `json:"current_level" range:"0,3"`
}

// Scoring tunes the choice of a domain.
type Scoring struct {
	HoursIfNeverRun Hours   `json:"hours_if_never_run" range:"0,87600"`
	BalanceWeight   float64 `json:"balance_weight" range:"0,1000"`
}

// Confidence says how outcomes move a domain's confidence.
type Confidence struct {
	Initial       units.Confidence `json:"initial" range:"0.1,1"`
	MergeBoost    units.Confidence `json:"merge_boost" range:"0,1"`
	RejectPenalty units.Confidence `json:"reject_penalty" range:"0,1"`
}

// Signals tunes how alerts draw attention.
type Signals struct {
	HealthAlertBonus          float64 `json:"health_alert_bonus" range:"0,1000"`
	AlertCooldown             Hours   `json:"alert_cooldown_hours" range:"0,8760"` // 0: the whole bonus at once
	MaxConsecutiveAlertCycles int     `json:"max_consecutive_alert_cycles" range:"1,1000000"`
}

// Saturation says what happens after cycles in a row that find nothing new.
type Saturation struct {
	WarnThreshold       int     `json:"warn_threshold" range:"1,1000000"`
	BoostThreshold      int     `json:"boost_threshold" range:"1,1000000"`
	HaltThreshold       int     `json:"halt_threshold" range:"1,1000000"`
	AutoHalt            bool    `json:"auto_halt"`
	ImplementationBoost float64 `json:"implementation_boost" range:"0,1000"`
}

// Memory tunes what the agent does with its own log.
type Memory struct {
	ContrarianCheckInterval int `json:"contrarian_check_interval" range:"1,1000000"`
}

// Backlog says which issues may be worked on unasked.
type Backlog struct {
	Auto bool `json:"auto"`
}

// Updates tunes the skill update-deps.
type Updates struct {
	MinAge Days `json:"min_age_days" range:"0,3650"`
	// OfflineDatabase is a folder of osv-scanner's databases. With one, no package's name is sent to look up advisories.
	OfflineDatabase string `json:"offline_database" is:"absolute"`
}

// Safety holds the gates and breakers.
type Safety struct {
	HaltFile              string           `json:"halt_file" is:"path"` // a second HALT path; relative ones start at the project's folder
	ConfidenceThreshold   units.Confidence `json:"confidence_threshold" range:"0,1"`
	MinCycleInterval      Minutes          `json:"min_cycle_interval_minutes" range:"0,525600"`
	LockTimeout           Minutes          `json:"lock_timeout_minutes" range:"0.001,10080"`
	FirstCycleObserveOnly bool             `json:"first_cycle_observe_only"`
	MaxSilentFailures     int              `json:"max_silent_failures" range:"1,1000000"`
	MaxChainDepth         int              `json:"max_chain_depth" range:"0,100"`
	SkillAllowlist        []string         `json:"skill_allowlist" is:"name"` // empty allows every skill
	MaxPRsPerCycle        int              `json:"max_prs_per_cycle" range:"0,100"`
	MaxOpenPRs            int              `json:"max_open_prs" range:"0,10"`
	MaxFilesPerPR         int              `json:"max_files_per_pr" range:"0,1000000"`
	MaxLinesPerPR         int              `json:"max_lines_per_pr" range:"0,100000000"`
	ProtectedPaths        []string         `json:"protected_paths" is:"glob"` // beside those that are always protected
	EnableAutoMerge       bool             `json:"enable_auto_merge"`
	// AutoMergeMaxFiles and AutoMergeMaxLines are 0 when not stated. A stated 0
	// lets no change through, so Parse turns EnableAutoMerge off for it.
	AutoMergeMaxFiles int  `json:"auto_merge_max_files,omitempty" range:"0,1000000"`
	AutoMergeMaxLines int  `json:"auto_merge_max_lines,omitempty" range:"0,100000000"`
	EnableRollback    bool `json:"enable_rollback"`
}

// Cost is the day's budget.
type Cost struct {
	DailyLimit          units.Money `json:"daily_limit_usd" range:"0,1000000"` // 0 turns the stop off
	WarningThresholdPct float64     `json:"warning_threshold_pct" range:"0,100"`
}

// Skill overrides a skill's contract.
type Skill struct {
	CostLimit *units.Money `json:"cost_limit_usd" range:"0,1000000"` // nil keeps the contract's
}
