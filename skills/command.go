package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/workspace"
)

// Slot is the checkout in which skills that users write are run.
const Slot = "skill"

const (
	commandTimeout = 10 * time.Minute
	logBytes       = 1 << 20
	lensEnvBytes   = 64 << 10
	quotedBytes    = 250
)

// runCommand runs a contract's command in the sandbox, in a fresh checkout.
func (s Skill) runCommand(ctx context.Context, in Input) (Output, error) {
	sandbox := &in.Project.Config.Sandbox
	sandbox.ReadPaths = append(slices.Clone(sandbox.ReadPaths), s.folder)
	space, err := workspace.Open(ctx, in.Project, Slot)
	if err != nil {
		return Output{}, err
	}
	defer func() { _ = space.Close() }()
	problem, err := space.Prepare(ctx, workspace.Source{Commit: in.Head, Owner: s.Name})
	if err != nil {
		return Output{}, err
	}
	if problem != "" {
		return Output{}, failuref("%s", problem)
	}
	stdout, stderr := &capped{limit: maxReportBytes}, &capped{limit: logBytes}
	timeout := cmp.Or(s.Timeout, commandTimeout)
	result, err := space.Shell(ctx, s.Contract.Run, workspace.ShellOptions{
		Timeout: timeout, Network: s.Network, Stdout: stdout, Output: stderr, Env: s.environment(in),
	})
	printed, complaints := in.Project.Scrub(string(stdout.data)), in.Project.Scrub(string(stderr.data))
	logErr := state.WriteFile(in.LogPath, []byte(printed+complaints)) // kept even when the command was cut short
	switch {
	case err != nil || logErr != nil:
		return Output{}, cmp.Or(err, logErr)
	case result.TimedOut:
		return Output{}, failuref("%s ran for more than %s: raise timeout_seconds in its SKILL.md", s.Name, timeout)
	case result.ExitCode != 0:
		return Output{}, failuref("%s exited with %d: %s", s.Name, result.ExitCode, plain.Tail(cmp.Or(complaints, printed), quotedBytes))
	case stdout.cut:
		return Output{}, failuref("%s printed more than 1 MiB: keep its report short, and send logs to standard error", s.Name)
	}
	out, err := ParseReport(printed)
	if err != nil || s.ReadOnly {
		return out, err
	}
	out.Patch, err = space.Patch(ctx)
	return out, err
}

func (s Skill) environment(in Input) []string {
	env := []string{"OODA_SKILL_DIR=" + s.folder, "OODA_DOMAIN=" + in.Domain, "OODA_COMMIT=" + in.Head}
	if lens, err := json.Marshal(in.Lens); err == nil && len(lens) < lensEnvBytes {
		env = append(env, "OODA_LENS="+string(lens))
	}
	return env
}

// capped keeps the start of a stream and lets the rest pass.
type capped struct {
	data  []byte
	limit int
	cut   bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - len(c.data)
	c.data, c.cut = append(c.data, p[:min(len(p), room)]...), c.cut || len(p) > room
	return len(p), nil
}
