package month_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/store"
)

// slowSuite makes each run of the tests last on the simulated clock. The
// activity runs for real; its result is held back for as long as the runs in its
// logs would have taken, and that time is booked to the change's round.
type slowSuite struct {
	interceptor.WorkerInterceptorBase
	folder store.Home
	perRun time.Duration
	// hanging leaves trials their real times, which a search holds against the real limit.
	hanging bool

	runs         int
	longestRound time.Duration
}

func (s *slowSuite) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, func(base outboundBase) interceptor.WorkflowOutboundInterceptor {
		return &delaying{base, s}
	}}
}

type outboundBase = interceptor.WorkflowOutboundInterceptorBase

// inbound is there only to wrap a workflow's outbound calls.
type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	wrap func(outboundBase) interceptor.WorkflowOutboundInterceptor
}

func (i *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(i.wrap(outboundBase{Next: next}))
}

type delaying struct {
	outboundBase
	suite *slowSuite
}

func (o *delaying) ExecuteActivity(ctx workflow.Context, activity string, args ...any) workflow.Future {
	ctx = workflow.WithHeartbeatTimeout(ctx, 0) // it goes by the wall clock, and the machine may be busy
	if policy := workflow.GetActivityOptions(ctx).RetryPolicy; policy != nil && policy.MaximumAttempts == 0 {
		policy.MaximumAttempts = math.MaxInt32 // the test environment would read "no limit" as 10
		ctx = workflow.WithRetryPolicy(ctx, *policy)
	}
	var logs string
	var worked time.Duration
	switch in := args[0].(type) {
	case activities.ActInput:
		logs = o.suite.folder.Path("cycles", fmt.Sprintf("%d-%d", in.Number, in.StartedAt.UnixMilli()))
	case activities.TrialInput:
		return late{o.Next.ExecuteActivity(ctx, activity, args...), o.suite, o.suite.bookTrial, 0}
	case activities.StepInput:
		logs, worked = o.suite.folder.Change(in.Change.ID), in.Change.Worked
	default:
		return o.Next.ExecuteActivity(ctx, activity, args...)
	}
	before := runsIn(logs)
	return late{o.Next.ExecuteActivity(ctx, activity, args...), o.suite, func() int { return runsIn(logs) - before }, worked}
}

// late is an activity's result, which Get hands over once its test runs have had their time.
type late struct {
	workflow.Future
	suite  *slowSuite
	runs   func() int
	worked time.Duration
}

func (l late) Get(ctx workflow.Context, result any) error {
	err := l.Future.Get(ctx, result)
	runs := l.runs()
	if runs == 0 {
		return err
	}
	took := time.Duration(runs) * l.suite.perRun
	l.suite.runs += runs
	if tested, ok := result.(*engine.TestResult); ok {
		tested.Took += took
		l.suite.longestRound = max(l.suite.longestRound, l.worked+tested.Took)
	}
	if cancelled := workflow.Sleep(ctx, took); cancelled != nil {
		return cancelled
	}
	return err
}

var trialTook = regexp.MustCompile(`"took_ns":\d+`)

// bookTrial has the journal say that each trial took a whole run, so that a search's budget counts simulated time.
func (s *slowSuite) bookTrial() (runs int) {
	if s.hanging {
		return 1
	}
	files, _ := filepath.Glob(s.folder.Path("journal", "*.jsonl"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		_ = os.WriteFile(file, trialTook.ReplaceAll(text, fmt.Appendf(nil, `"took_ns":%d`, s.perRun)), 0o600)
	}
	return 1
}

// runsIn counts the runs that the test logs below dir tell of.
func runsIn(dir string) (runs int) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".log") {
			text, _ := os.ReadFile(path)
			runs += bytes.Count(text, []byte("\n[status "))
		}
		return nil
	})
	return runs
}
