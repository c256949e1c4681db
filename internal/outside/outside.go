// Package outside runs another maker's coding agent, or any command, as the author of a change:
// in the full sandbox, with no way out but the meter.
package outside

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/meter"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
)

const (
	keptBytes     = 32 << 10 // of each end of its output
	lineBytes     = 300
	watchInterval = time.Second
	// grace is how long an agent that may make no more calls has to end by itself.
	grace = 5 * time.Second
)

// Agent is a command that is ready to run.
type Agent struct {
	// Name is how a person knows it: the program's path, or author.command.
	Name string

	command string
	env     []string
	hidden  []string
	silence time.Duration
}

// Find returns the configured agent, or a fault.Final that says what this host lacks for it.
func Find(ctx context.Context, cfg config.Config) (Agent, error) {
	if cfg.Sandbox.Mode == config.SandboxOff {
		return Agent{}, fault.Finalf(`an outside agent needs the full sandbox: set sandbox.mode to "auto", or author.kind to "builtin"`)
	}
	switch found := sandbox.Probe(ctx); {
	case ctx.Err() != nil:
		return Agent{}, context.Cause(ctx)
	case found.Strength != sandbox.Full:
		return Agent{}, fault.Finalf("an outside agent needs the full sandbox, which this host lacks: `ooda doctor` says how to get it, or set author.kind to \"builtin\"")
	}
	agent := Agent{
		Name: cfg.Author.Command, command: cfg.Author.Command, silence: cfg.Author.Silence.Duration(),
		env: []string{"OODA_MODEL=" + cfg.LLM.Model, "OODA_EFFORT=" + cfg.LLM.ReasoningEffort},
	}
	p, known := presets[cfg.Author.Kind]
	if !known {
		return agent, nil
	}
	// The sandbox can read what PATH leads to. By its path, no program of the repository's can take its place.
	path, err := exec.LookPath(p.program)
	if err != nil {
		return Agent{}, fault.Finalf("author.kind is %s, and no %s is on ooda's PATH: install it (%s) and start ooda again", cfg.Author.Kind, p.program, p.install)
	}
	agent.Name, agent.command, agent.env = path, p.command, slices.Concat(agent.env, p.env, []string{"OODA_AGENT=" + path})
	if pair, ok := p.envFor[cfg.LLM.API]; ok {
		agent.env = append(agent.env, pair)
	}
	if agent.hidden = p.hidden; len(p.hidden) > 0 { // or the agent's git would show them as deleted
		agent.command = "git ls-files -z -- " + strings.Join(p.hidden, " ") + " | git update-index --skip-worktree -z --stdin; " + p.command
	}
	return agent, nil
}

// Job is one start of an agent.
type Job struct {
	Workspace *workspace.Workspace // prepared for editing
	ID        string               // under which its edits can be reclaimed from Workspace after a crash
	Run       *llm.Run
	Prompt    string
	Mask      func(string) string
	// Withdrawn, if set, is asked now and then whether the work is still wanted.
	Withdrawn func() bool
}

// Result is how a start of an agent ended. Its texts are masked.
type Result struct {
	meter.Status
	ExitCode int
	Reply    string // its standard output
	Log      string // its standard error
}

// Why an agent was stopped.
var (
	ErrSilent    = errors.New("the agent was silent")
	ErrWithdrawn = errors.New("the work is no longer wanted")
)

// Run runs the agent until it ends or is stopped. When it returns, no process is left, the token
// is dead and every call is booked. The result holds beside an error too.
//
// The error is ErrSilent, ErrWithdrawn, the meter's reason to stop, or that of the sandbox or ctx.
func (a Agent) Run(ctx context.Context, job Job) (Result, error) {
	putBack, err := job.Workspace.Without(a.hidden)
	if err != nil {
		return Result{}, err
	}
	if err := job.Workspace.Claim(job.ID); err != nil {
		return Result{}, errors.Join(err, putBack())
	}
	result, err := a.runMetered(ctx, job)
	return result, errors.Join(err, putBack())
}

func (a Agent) runMetered(ctx context.Context, job Job) (Result, error) {
	m, err := meter.Start(ctx, job.Run, job.Mask)
	if err != nil {
		return Result{}, err
	}
	running, worked := limiter.Measure(ctx) // an agent that waits for a slot is not silent
	running, stop := context.WithCancelCause(running)
	reply, log := &plain.HeadTailBuffer{Head: keptBytes, Tail: keptBytes}, &plain.HeadTailBuffer{Head: keptBytes, Tail: keptBytes}
	var printed byteCount
	go func() { stop(a.watch(running, job, m, &printed, worked)) }()

	base := fmt.Sprintf("http://127.0.0.1:%d", m.Port())
	ended, err := job.Workspace.ShellAgent(running, a.command, m.Port(), workspace.ShellOptions{
		Stdin: job.Prompt, Stdout: io.MultiWriter(reply, &printed), Output: io.MultiWriter(log, &printed),
		Env: slices.Concat(a.env, []string{
			"OPENAI_BASE_URL=" + base + "/v1", "OPENAI_API_KEY=" + m.Token(), "ANTHROPIC_BASE_URL=" + base, "ANTHROPIC_API_KEY=" + m.Token(),
		}),
	})
	stop(nil)
	m.Close()
	clean := func(b *plain.HeadTailBuffer) string {
		return strings.TrimSpace(job.Mask(plain.Text(plain.StripANSI(b.String()))))
	}
	result := Result{Status: m.Status(), ExitCode: ended.ExitCode, Reply: clean(reply), Log: clean(log)}
	if err == nil {
		err = result.Stop
	}
	if err == nil && result.ExitCode != 0 {
		err = result.Failure // the provider's fault is not the agent's
	}
	return result, err
}

// watch returns why the agent must be stopped. It has been heard from if it has printed, or has called the model.
func (a Agent) watch(ctx context.Context, job Job, m *meter.Meter, printed *byteCount, worked func() time.Duration) error {
	var heard int64
	var heardAt, allowedAt time.Duration
	for ticks := time.Tick(min(watchInterval, a.silence)); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		status, now := m.Status(), worked()
		if signs := printed.Load() + int64(status.Calls); signs != heard || status.InFlight > 0 {
			heard, heardAt = signs, now
		}
		switch {
		case job.Withdrawn != nil && job.Withdrawn():
			return ErrWithdrawn
		case status.Stop == nil && now-heardAt >= a.silence:
			return ErrSilent
		case status.Stop == nil:
			allowedAt = now
		case now-allowedAt >= grace:
			return status.Stop
		}
	}
}

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

// Exit says in a sentence how an agent failed.
func (r Result) Exit() string {
	text := fmt.Sprintf("the agent exited with %d", r.ExitCode)
	if r.Refusal != "" {
		return text + ", after the meter refused a request: " + plain.Line(r.Refusal, lineBytes)
	}
	if said := strings.TrimSpace(plain.Tail(r.Log, lineBytes/2) + " " + plain.Tail(r.Reply, lineBytes/2)); said != "" {
		text += ": " + plain.Line(said, lineBytes)
	}
	return text
}
