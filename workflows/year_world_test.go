package workflows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

const (
	yearCall      = units.Dollar / 50 // what a model call reserves
	yearChangeCap = 5 * yearCall
)

// year is a repository, a forge, a model and a HALT file that behave at random.
type year struct {
	yearLedger
	yearSilence
	env    *testsuite.TestWorkflowEnvironment
	t      *testing.T
	random *rand.Rand
	now    time.Time // between slices
	cfg    config.Config
	policy state.Policy
	saved  state.State
	seen   map[string]int

	haltFile, ownHalt, haltSent bool

	running      map[string]bool // by workflow id
	outageEnd    time.Time
	setupFails   bool
	head, serial int
	alerts       map[string][]state.Alert // by domain
	causes       map[string][]int         // by domain
	tally        map[string]units.Money   // by conversation

	merged, approved, rejected, risky map[string]bool // by change
}

func yearConfig() config.Config {
	cfg := config.Default()
	cfg.ProgressiveComplexity.CurrentLevel, cfg.Safety.EnableRollback, cfg.Safety.SkillAllowlist = config.Autonomous, true, nil
	cfg.Cost.DailyLimit, cfg.Notifications.Webhook.URL = 15*yearCall, "$HOOK"
	cfg.Domains["style"] = config.Domain{Weight: 0.4, PrimarySkill: "format", Enabled: true, Status: config.StatusActive}
	cfg.Domains["audit"] = config.Domain{Weight: 0.3, PrimarySkill: "review", Enabled: true, Status: config.StatusActive}
	cfg.DomainDependencies = map[string]config.Dependency{"service_health": {DependsOn: []string{"test_coverage"}, CascadeEvents: []string{"outage"}}}
	return cfg
}

func yearError(kind activities.ErrorKind) error {
	return temporal.NewNonRetryableApplicationError("as chance would have it", string(kind), nil)
}

// standIn is every activity. Those of the first switch work under HALT, as the real ones do.
func (y *year) standIn(ctx workflow.Context, name string, input any) (any, error) {
	switch name {
	case "ReadFolder":
		return activities.ReadFolderResult{FolderStatus: state.FolderStatus{Halted: y.haltFile, Policy: &y.policy}, MayCycle: true, Awake: 24 * time.Hour}, nil
	case "WriteHalt":
		if !y.haltSent && !y.haltFile {
			y.seen["breaker"]++
		}
		y.haltFile, y.ownHalt, y.haltSent = true, y.ownHalt || !y.haltFile, false
		return nil, nil
	case "LiftHalt":
		y.haltFile = y.haltFile && !y.ownHalt
		return nil, nil
	case "Save":
		y.saved = input.(state.State)
		y.checkState(&y.saved, workflow.Now(ctx))
		return nil, nil
	case "ConversationCost":
		return y.tally[input.(activities.Conversation).Folder], nil
	case "RollBack":
		y.restoring = y.happens("rollback", 1)
		return state.RevertResult{Landed: true}, nil
	case "Notify", "AwaitSaved", "SaveRecord", "CancelMerge":
		return nil, nil
	}
	if err := y.take(ctx, name); err != nil {
		return nil, err
	}
	switch in := input.(type) {
	case activities.CycleView:
		return y.think(name, in), nil
	case activities.ActInput:
		return y.act(in)
	case activities.ReflectInput:
		result, reason := engine.CycleResult(in.Runs)
		return activities.ReflectResult{Result: result, Reason: reason}, nil
	case activities.Conversation:
		return y.askModel(in), nil
	case activities.BeginInput:
		return activities.BeginResult{Work: state.Version{Base: fmt.Sprint(y.head)}, Cap: yearChangeCap}, nil
	case activities.StepInput:
		return y.step(name, in), nil
	}
	return nil, nil
}

// take spends a step's time, and fails it for a halt or an outage.
func (y *year) take(ctx workflow.Context, name string) error {
	if !y.haltFile && (name == "Act" || name == "Test") {
		took := y.span(4 * time.Minute)
		if name == "Act" && y.happens("timeout", 0.003) {
			took = 2 * time.Hour
		}
		if err := workflow.Sleep(ctx, took); err != nil {
			return err
		}
		if y.haltFile {
			y.seen["work cut short by a halt"]++
		}
	}
	now := workflow.Now(ctx)
	if y.happens("long outage", 0.0004) {
		y.outageEnd = now.Add(y.span(5 * time.Hour))
	}
	local := slices.Contains([]string{"CheckHalt", "Observe", "Orient", "Decide", "Reflect"}, name)
	switch {
	case y.haltFile || y.haltSent:
		return yearError(activities.KindHalted)
	case y.happens("outage", 0.003), now.Before(y.outageEnd) && !local:
		return yearError(activities.KindWait)
	case y.happens("panic", 0.002): // as its activity hands it on
		return yearError(activities.KindFinal)
	}
	return nil
}

func (y *year) contract(skill string) contracts.Contract {
	return contracts.Contract{
		Name: skill, ReadOnly: skill != "format" && skill != engine.DevCycle,
		Triggers: []contracts.Trigger{{Target: engine.DevCycle, Condition: "news >= 1"}},
	}
}

func (y *year) think(name string, in activities.CycleView) any {
	switch name {
	case "Observe":
		if y.chance(0.05) {
			y.head++
		}
		o := engine.UsableDomains(y.cfg, func(skill string) string { return engine.WhyNotAllowed(y.cfg, y.contract(skill), in.Number) })
		o.Head = fmt.Sprint(y.head)
		return o
	case "Orient":
		return engine.Orient(&in.State, y.cfg, in.Observation)
	}
	engine.Apply(&in.State, state.Event{At: in.StartedAt, Oriented: &in.Oriented})
	return engine.Decide(&in.State, y.cfg, in.Observation, in.StartedAt)
}

func (y *year) mint() string {
	y.serial++
	return fmt.Sprintf("%08x", y.serial)
}

func (y *year) act(in activities.ActInput) (any, error) {
	acted := activities.ActResult{Run: state.Run{Result: state.Succeeded}}
	y.lastRun[in.Domain] = in.Number
	switch {
	case engine.WhyNotAllowed(y.cfg, y.contract(in.Skill), in.Number) != "":
		acted.Run.Result = state.Skipped
	case y.happens("skill error", 0.05):
		return nil, yearError(activities.KindFailed)
	case in.Skill == engine.DevCycle:
		acted.Request = &state.ChangeRequest{Change: y.mint(), Skill: in.Skill, Action: in.Action, Domain: in.Domain}
	case in.Skill == "review" && in.Conversation == nil:
		acted.Conversation = &activities.Conversation{Folder: engine.CycleGrant(in.Number)}
	default:
		report := y.report(in)
		acted.Reported = &state.Reported{
			Domain: in.Domain, Skill: in.Skill, Report: engine.TrimReport(report), Writes: in.Skill == "format",
			Cascades: engine.Cascades(y.cfg, in.Domain, report.Events),
		}
		if in.Skill == "format" && y.chance(0.2) {
			acted.Reported.Edit = &state.Edit{Change: y.mint(), Title: "Format", Source: engine.EditSource + in.Head, Trusted: true}
		}
		for _, target := range engine.Chain(y.cfg, in.Domain, y.contract(in.Skill), report.Fields, in.Depth) {
			acted.Next = append(acted.Next, activities.ChainLink{Domain: in.Domain, Skill: target, Depth: in.Depth + 1})
		}
	}
	return acted, nil
}

// report lets a domain's troubles come and go, and names those that stand.
func (y *year) report(in activities.ActInput) state.Report {
	report, causes := state.Report{Commit: in.Head}, y.causes[in.Domain]
	if len(causes) > 0 && y.chance(0.1) {
		causes = causes[1:]
	}
	if len(causes) < 6 && y.chance(0.12) {
		y.serial++
		causes, report.Fields = append(causes, y.serial), contracts.Fields{"news": contracts.Number(1)}
	}
	switch {
	case y.happens("critical alert", 0.02):
		y.alerts[in.Domain], report.Events = []state.Alert{{Severity: state.Critical, Type: "down", Detail: "it is down"}}, []string{"outage"}
	case y.chance(0.06):
		y.alerts[in.Domain] = []state.Alert{{Severity: state.Warning, Type: "slow", Subject: y.mint(), Detail: "it is slow"}}
	case y.chance(0.15):
		y.alerts[in.Domain] = nil
	}
	y.causes[in.Domain], report.Alerts = causes, slices.Clone(y.alerts[in.Domain])
	for _, cause := range causes {
		origin := state.Origin{Source: fmt.Sprint("cause:", cause), Held: cause%5 == 0}
		if origin.MendsTests = in.Skill == engine.CheckTests && cause%3 == 0; origin.MendsTests {
			report.Alerts = append(report.Alerts, state.Alert{Severity: state.Warning, Type: state.AlertTestsRed, Subject: origin.Source, Detail: "A test fails."})
		}
		report.Findings = append(report.Findings, state.Finding{
			Title: "Mend " + origin.Source, Reach: 1, Impact: float64(1 + cause%3), Confidence: 0.8, Effort: 2, Origin: origin,
		})
	}
	if in.Skill == engine.CheckTests {
		y.judge(&report)
	}
	return report
}

func (y *year) judge(report *state.Report) {
	switch y.setupFails = y.chance(0.03) || y.setupFails && y.chance(0.6); {
	case y.setupFails:
		*report = state.Report{Commit: report.Commit, Verdict: state.Unknown, Cause: "setup failed", Partial: true}
	case slices.ContainsFunc(report.Findings, func(f state.Finding) bool { return f.MendsTests }):
		report.Verdict = state.Red
	default:
		report.Verdict = state.Green
	}
	y.judged = y.judged || !y.setupFails
}

// askModel keeps to the limit that the workflow hands it, and to nothing else.
func (y *year) askModel(in activities.Conversation) activities.CallResult {
	progress, spent := activities.CallResult{Cursor: in.Cursor, Patch: "work"}, y.tally[in.Folder]
	if spent+yearCall > in.Limit {
		progress.Need, progress.Cap = yearCall, yearChangeCap
		if in.Change != "" && spent+yearCall > yearChangeCap+in.Extra {
			progress.Ask = engine.Ask(in.Change, state.ApproveBudget, y.mint(), "Spend more?")
		}
		return progress
	}
	cost, grant := yearCall/units.Money(1+y.random.IntN(2)), in.Folder
	if in.Change != "" {
		grant = y.saved.Change(in.Change).Turn.ID
	}
	y.checkSpend(grant, cost)
	y.tally[in.Folder] += cost
	progress.Cursor.Turn++
	progress.Finished = y.chance(0.25)
	return progress
}

func (y *year) step(name string, in activities.StepInput) any {
	c := &in.Change
	switch name {
	case "Test", "Retest":
		proof := state.TestEvidence{Version: state.Version{Base: fmt.Sprint(y.head)}}
		if name == "Retest" {
			return engine.TestResult{Proof: proof}
		} else if y.chance(0.15) {
			return engine.TestResult{Fatal: "it mends nothing"}
		}
		return engine.TestResult{Proof: proof}
	case "Propose":
		y.risky[c.ID] = y.risky[c.ID] || y.chance(0.4)
		return activities.ProposeResult{Head: fmt.Sprint(c.ID, c.Rounds)}
	case "PollProposal", "Merge", "CheckProposal", "Close":
		return y.follow(name, c, in.Now)
	case "Verify":
		return activities.VerifyResult{Health: engine.Health{Broken: map[bool]string{true: "the shop is down"}[y.chance(0.05)]}}
	case "Revert":
		y.restoring, y.reverting = y.happens("revert", 1), c.ID
		return state.RevertResult{Landed: true}
	}
	return nil
}

func (y *year) follow(name string, c *state.Change, now time.Time) activities.ProposalResult {
	proposal := engine.Proposal{Head: c.Pushed.Head, BaseHead: fmt.Sprint(y.head), Checks: engine.ChecksOurs}
	if y.risky[c.ID] {
		proposal.Reasons = []string{"It touches a protected path."}
	}
	if name == "PollProposal" && y.chance(0.03) {
		proposal.Checks = engine.ChecksRed
	}
	move := engine.NextMove(c, proposal, y.cfg, now)
	if name == "Merge" && move.Kind == engine.MoveMerge && !y.merged[c.ID] {
		assert.True(y.t, !y.risky[c.ID] || y.approved[c.ID], "%s was merged with no approval", c.ID)
		y.merged[c.ID], y.head = y.happens("merge", 1), y.head+1
		y.causes[c.Action.Domain] = slices.DeleteFunc(y.causes[c.Action.Domain], func(cause int) bool {
			return c.Action.Source == fmt.Sprint("cause:", cause)
		})
	}
	switch {
	case y.merged[c.ID]:
		return activities.ProposalResult{Commit: "commit-" + c.ID}
	case name == "PollProposal" && y.chance(0.04):
		y.rejected[c.ID] = true
		return activities.ProposalResult{Closed: state.Rejected, Why: "not like this"}
	}
	return activities.ProposalResult{Move: move, Poll: time.Hour}
}
