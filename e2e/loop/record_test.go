package loop_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/embedded"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/workflows"
)

var recordSet = flag.String("record", "", "record histories into this `folder` of workflows/testdata, replacing what it holds")

const modelKey = "key-that-no-history-may-hold"

// scenario takes a project down one path, on a server that outlives its commands.
type scenario func(t *testing.T) (*e2etest.Project, temporal)

// Without -record the paths are only run, and their histories checked.
func TestRecordHistories(t *testing.T) {
	if *recordSet == "" {
		testenv.NeedLong(t)
	}
	require.False(t, strings.ContainsAny(*recordSet, `/\`) || strings.HasPrefix(*recordSet, "."), "-record takes a plain name")
	t.Parallel()
	for name, play := range map[string]scenario{
		"merge": playMerge, "revert": playRevert, "github": playGitHub, "approval": playApproval, "halt": playHalt, "continue": playContinue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, server := play(t)
			files := map[string][]byte{}
			for i, history := range server.histories(projectID, "") {
				kind := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()
				files[fmt.Sprintf("%s-%02d-%s.json.gz", name, i, strings.ToLower(kind))] = packed(t, history, p.Dir)
			}
			if *recordSet != "" && !t.Failed() {
				replaceFiles(t, filepath.Join(e2etest.Root(), "workflows", "testdata", *recordSet), name, files)
			}
		})
	}
}

func staged(t *testing.T, p *e2etest.Project) (*e2etest.Project, temporal) {
	t.Helper()
	p.Env = append(p.Env, "MODEL_KEY="+modelKey)
	p.Set("llm.api_key", `"$MODEL_KEY"`)
	server, _ := outside(t, p)
	return p, server
}

func playMerge(t *testing.T) (*e2etest.Project, temporal) {
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Autonomous(llmtest.New(t, e2etest.Bash("cat cart.sh"), e2etest.Fix()))
	p, server := staged(t, p)
	p.Set("safety.enable_rollback", "true")
	p.Ooda("run", "--cycles", "3")
	require.Equal(t, state.Merged, awaitChange(p, "the change ends", ended).Outcome)
	p.Ooda("recheck")
	p.Ooda("rollback", "1", "--yes")
	require.Equal(t, e2etest.Broken, p.Read("cart.sh"))
	return p, server
}

func playRevert(t *testing.T) (*e2etest.Project, temporal) {
	p, server := staged(t, withTask(t, llmtest.New(t, e2etest.WriteFile("hello.txt", "hello\n"))))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(p.Path("hello.txt")); err == nil && r.URL.Path == "/health" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(service.Close)
	p.Env = append(p.Env, "HOOK="+service.URL+"/hook")
	p.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL+"/health"), "notifications.webhook.url", `"$HOOK"`,
		"safety.enable_rollback", "true", "domains.service_health.enabled", "false")
	up := upWithTask(t, p)
	require.Equal(t, state.Reverted, awaitChange(p, "the change ends", ended).Outcome)
	p.Await("the halt is told", func(s *state.State) bool { return s.Halt.File && len(s.Outbox) == 0 })
	up.Stop()
	return p, server
}

func playGitHub(t *testing.T) (*e2etest.Project, temporal) {
	model := llmtest.New(t, e2etest.WriteFile("hello.txt", "hello\n"), llmtest.Say("Done."), e2etest.WriteFile("hello.txt", "Hello\n"))
	p, server := staged(t, withTask(t, model))
	github := hub.New(t, p.Dir)
	github.Configure(hub.Settings{RequiredReview: true})
	github.OnPush(func(hub.Commit) []hub.Job { return []hub.Job{{Name: "test", Result: hub.Success}} })
	p.Env = append(p.Env, "SHOP_TOKEN="+github.Token)
	p.Set("forge.repo", strconv.Quote(hub.Repo), "forge.kind", `"github"`, "forge.base_url", strconv.Quote(github.URL),
		"forge.token", `"$SHOP_TOKEN"`, "forge.checks_settle_seconds", "0")
	up := upWithTask(t, p)
	handed := func(c *state.TrackedChange) bool { return c.MergeQueued && c.Idle() }
	number := awaitChange(p, "the merge is left to GitHub", handed).Number
	touchHalt(p)
	awaitChange(p, "the merge is taken back", func(c *state.TrackedChange) bool { return held(c) && !c.Merging })
	github.Comment(number, hub.Maintainer, "Use a capital.")
	removeHalt(t, p)
	awaitChange(p, "the comment is answered", func(c *state.TrackedChange) bool { return c.Rounds == 1 && handed(c) })
	base := github.Commit("main", "Unrelated", map[string]string{"other.txt": "x"})
	awaitChange(p, "it is tested on the new base", func(c *state.TrackedChange) bool { return c.Proof.Base == base && handed(c) })
	github.Review(number, hub.Maintainer, hub.Approve, "")
	require.Equal(t, state.Merged, awaitChange(p, "the change ends", ended).Outcome)
	up.Stop()
	return p, server
}

func playApproval(t *testing.T) (*e2etest.Project, temporal) {
	p, server := staged(t, withTask(t, writesProtected(t)))
	p.Set("safety.min_cycle_interval_minutes", "0")
	p.Ooda("task", "Write AGENTS.md")
	p.Ooda("run")
	id := awaitChange(p, "the change asks", asks).ID
	p.Ooda("revise", id, "Shorter, please.")
	server.signal("reject", state.Answer{ID: id, Reason: "too long"})
	p.Ooda("task", "Write a short AGENTS.md")
	p.Ooda("run")
	p.Set("safety.min_cycle_interval_minutes", "60")
	approveUnderHalt(t, p, server, p.Up())
	return p, server
}

func approveUnderHalt(t *testing.T, p *e2etest.Project, server temporal, up *e2etest.Process) {
	t.Helper()
	id := awaitChange(p, "the change asks", asks).Approval.ID
	server.signal("halt", nil)
	server.signal("approve", id)
	awaitChange(p, "the change holds", func(c *state.TrackedChange) bool { return held(c) && !c.Asking() })
	server.signal("resume", nil)
	require.Equal(t, state.Merged, awaitChange(p, "the change ends", ended).Outcome)
	assert.Equal(t, 2*llmtest.CallCost, p.Status().Changes[0].Cost)
	up.Stop()
}

func playHalt(t *testing.T) (*e2etest.Project, temporal) {
	p, hung := withHungTests(t)
	p, server := staged(t, p)
	up := p.Up()
	hung.awaitStart()
	server.signal("halt", nil)
	p.Await("the cycle ends", func(s *state.State) bool { return s.CycleCount == 1 })
	p.Set("safety.lock_timeout_minutes", "0.1", "safety.max_silent_failures", "1")
	server.signal("resume", nil)
	p.Await("the breaker halts", func(s *state.State) bool { return s.CycleCount == 2 && s.Halt.File })
	up.Stop()
	return p, server
}

func playContinue(t *testing.T) (*e2etest.Project, temporal) {
	p, server := staged(t, withTask(t, writesProtected(t)))
	p.Ooda("task", "Write AGENTS.md")
	server.startAgain(workflows.ProjectInput{
		State: p.Await("the task is queued", func(s *state.State) bool { return len(s.Actions) == 1 }), HistoryLimit: 60,
	})
	approveUnderHalt(t, p, server, p.Up())
	assert.Equal(t, "0.80", p.Status().Domains[state.Implementation].Confidence.String())

	continued := map[string]bool{}
	for _, history := range server.histories(projectID, "") {
		next := history.GetEvents()[len(history.GetEvents())-1].GetWorkflowExecutionContinuedAsNewEventAttributes()
		continued[next.GetWorkflowType().GetName()] = true
	}
	require.True(t, continued["Project"] && continued["Change"], "continued as new: %v", continued)
	return p, server
}

// startAgain replaces the Project with one that differs only in its input.
func (s temporal) startAgain(in workflows.ProjectInput) {
	was := s.histories(projectID, "")[0].GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	input, err := converter.GetDefaultDataConverter().ToPayloads(in)
	require.NoError(s.t, err)
	_, err = s.WorkflowService().StartWorkflowExecution(s.t.Context(), &workflowservice.StartWorkflowExecutionRequest{
		Namespace: embedded.Namespace, WorkflowId: projectID, RequestId: rand.Text(), Input: input,
		WorkflowType: was.GetWorkflowType(), TaskQueue: was.GetTaskQueue(), Memo: was.GetMemo(), WorkflowTaskTimeout: was.GetWorkflowTaskTimeout(),
		WorkflowIdConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	})
	require.NoError(s.t, err)
}

// histories returns every run of a workflow, each followed by those of its children.
func (s temporal) histories(id, run string) (all []*historypb.History) {
	if run == "" {
		described, err := s.DescribeWorkflowExecution(s.t.Context(), id, "")
		require.NoError(s.t, err)
		run = described.GetWorkflowExecutionInfo().GetFirstRunId()
	}
	history := &historypb.History{}
	var next []*commonpb.WorkflowExecution
	for events := s.GetWorkflowHistory(s.t.Context(), id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(s.t, err)
		history.Events = append(history.Events, event)
		if child := event.GetChildWorkflowExecutionStartedEventAttributes(); child != nil {
			next = append(next, child.GetWorkflowExecution())
		} else if successor := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); successor != nil {
			next = append(next, &commonpb.WorkflowExecution{WorkflowId: id, RunId: successor.GetNewExecutionRunId()})
		}
	}
	all = append(all, history)
	for _, execution := range next {
		all = append(all, s.histories(execution.GetWorkflowId(), execution.GetRunId())...)
	}
	return all
}

// packed returns a history as gzipped JSON, without the fields in which the SDK names this machine.
func packed(t *testing.T, history *historypb.History, dir string) []byte {
	t.Helper()
	require.NoError(t, protorange.Range(history.ProtoReflect(), func(path protopath.Values) error {
		if last := path.Index(-1); last.Step.Kind() == protopath.FieldAccessStep && last.Step.FieldDescriptor().Name() == "identity" {
			path.Index(-2).Value.Message().Clear(last.Step.FieldDescriptor())
		}
		return nil
	}))
	for _, event := range history.GetEvents() {
		if queue := event.GetWorkflowTaskScheduledEventAttributes().GetTaskQueue(); queue.GetKind() == enumspb.TASK_QUEUE_KIND_STICKY {
			queue.Name = "sticky"
		}
	}
	raw, err := proto.Marshal(history) // in which payloads are not base64
	require.NoError(t, err)
	host, _ := os.Hostname()
	for _, private := range []string{modelKey, filepath.Dir(dir), filepath.Clean(os.TempDir()) + "/", e2etest.Root(), "@" + host, host + ":"} {
		assert.False(t, bytes.Contains(raw, []byte(private)), "a history holds %q", private)
	}

	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	require.NoError(t, err)
	var file bytes.Buffer
	zipper := gzip.NewWriter(&file)
	_, err = zipper.Write(text)
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	return file.Bytes()
}

func replaceFiles(t *testing.T, dir, prefix string, files map[string][]byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o755))
	old, err := filepath.Glob(filepath.Join(dir, prefix+"-*.json.gz"))
	require.NoError(t, err)
	for _, file := range old {
		require.NoError(t, os.Remove(file))
	}
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}
