package skills

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
)

const (
	// Slot is the checkout in which model skills use their tools.
	Slot = "skill"
	// commandSlot shares no cache with that, since a command may have the network.
	commandSlot = "command"

	commandTimeout = 10 * time.Minute
	logBytes       = 1 << 20
	lensEnvBytes   = 64 << 10
	quotedBytes    = 250

	exitCannotRun = 126
	exitNotFound  = 127
)

// runCommand runs a contract's command in the sandbox, in a fresh checkout.
func (s Skill) runCommand(ctx context.Context, in Input) (Output, error) {
	scratch := filepath.Join(in.Project.CacheDir, "skill-"+s.Name)
	folders, err := s.source.Folders(scratch)
	if err != nil {
		return Output{}, err
	}
	rules, folder := &in.Project.Config.Sandbox, folders[0]
	rules.ReadPaths = slices.Concat(rules.ReadPaths, folders)
	space, err := workspace.Open(ctx, in.Project, commandSlot)
	if err != nil {
		return Output{}, err
	}
	defer func() { _ = space.Close() }()
	// Under a new owner, not even ignored files pass on from the last run.
	problem, err := space.Prepare(ctx, workspace.Source{Commit: in.Head, Owner: rand.Text(), Editing: !s.ReadOnly})
	if err != nil {
		return Output{}, err
	}
	if problem != "" {
		return Output{}, failuref("%s", problem)
	}
	printed, err := s.shell(ctx, in, space, folder)
	if err != nil {
		return Output{}, err
	}
	out, err := parseReport(printed)
	if err != nil || s.ReadOnly {
		return out, err
	}
	out.Patch, err = space.Patch(ctx)
	return out, err
}

// shell runs the command, logs it, and returns its standard output.
func (s Skill) shell(ctx context.Context, in Input, space *workspace.Workspace, folder string) (string, error) {
	stdout, stderr := &plain.HeadTailBuffer{Tail: maxReportBytes}, &plain.HeadTailBuffer{Tail: logBytes}
	timeout := cmp.Or(s.Timeout, commandTimeout)
	result, err := space.Shell(ctx, withOwnFiles(s.Contract.Run, s.Name, folder, space.Dir()), workspace.ShellOptions{
		Timeout: timeout, Network: s.Network, Stdout: stdout, Output: stderr, Env: environment(in, folder),
	})
	printed, complaints := in.Project.Mask(stdout.String()), in.Project.Mask(stderr.String())
	logErr := store.WriteFile(in.LogPath, []byte(printed+complaints)) // kept even when the command was cut short
	switch {
	case err != nil || logErr != nil:
		return "", cmp.Or(err, logErr)
	case result.TimedOut:
		return "", failuref("it ran for more than %s: raise timeout_seconds in %s/%s/SKILL.md", timeout, folderName, s.Name)
	case result.ExitCode != 0 && s.Network && workspace.Outage(complaints) != "": // a weekend offline must not create HALT
		return "", fault.Waitf(time.Minute, "it cannot reach the network: %s", plain.Line(workspace.Outage(complaints), quotedBytes))
	case result.ExitCode != 0:
		return "", exitFailure(result, strings.TrimSpace(cmp.Or(complaints, printed)))
	case stdout.Lost() > 0:
		return "", failuref("it printed more than 1 MiB: keep its report short, and send logs to standard error")
	}
	return printed, nil
}

// exitFailure puts the remedy before the output, where no clipping takes it.
func exitFailure(result sandbox.Result, output string) error {
	var remedy string
	last := plain.Tail(output, quotedBytes)
	switch {
	case result.ExitCode == exitCannotRun:
		remedy = " (make the script executable, or run it with sh)"
	case workspace.Outage(last) != "":
		remedy = " (if it needs the network, its SKILL.md must say network: true)"
	case result.ExitCode == exitNotFound || strings.Contains(last, "No such file"):
		remedy = " (the checkout has only committed files; the skill's own are in $OODA_SKILL_DIR)"
	}
	return failuref("its command exited with %d%s: %s", result.ExitCode, remedy, cmp.Or(last, "it printed nothing"))
}

func environment(in Input, folder string) []string {
	env := []string{"OODA_SKILL_DIR=" + folder, "OODA_DOMAIN=" + in.Domain, "OODA_COMMIT=" + in.Head}
	if lens, err := json.Marshal(in.Lens); err == nil && len(lens) < lensEnvBytes {
		env = append(env, "OODA_LENS="+string(lens))
	}
	return env
}
