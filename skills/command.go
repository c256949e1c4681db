package skills

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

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
	source := workspace.Source{Commit: in.Head, Owner: s.Name}
	if !s.ReadOnly { // an editor would keep its ignored files, so each run is a new one
		source.Owner, source.Editing = rand.Text(), true
	}
	problem, err := space.Prepare(ctx, source)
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

// withOwnFiles lets `./run.sh` and `sh skills/NAME/run.sh` work for a folder that
// is not committed: a word that names nothing in the checkout, but a file of the
// skill's, comes to name that file. The rest of the command stays as written.
func withOwnFiles(command, name, folder, checkout string) string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return command // the shell says what is wrong with it
	}
	var words []*syntax.Word
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			for i, word := range call.Args {
				if i > 0 || strings.ContainsAny(literal(word), "/.") { // a bare first word is a program on the PATH
					words = append(words, word)
				}
			}
		}
		return true
	})
	slices.SortFunc(words, func(a, b *syntax.Word) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	for _, word := range words {
		file := path.Clean(literal(word))
		own := strings.TrimPrefix(file, path.Join(folderName, name)+"/")
		if _, err := os.Lstat(filepath.Join(checkout, file)); err == nil || !filepath.IsLocal(own) {
			continue
		}
		if info, err := os.Stat(filepath.Join(folder, own)); err == nil && info.Mode().IsRegular() {
			command = command[:word.Pos().Offset()] + `"$OODA_SKILL_DIR"/` + plain.ShellQuote(own) + command[word.End().Offset():]
		}
	}
	return command
}

// literal returns the text of a word that is plain or wholly quoted, and otherwise "".
func literal(word *syntax.Word) string {
	if len(word.Parts) == 1 {
		switch part := word.Parts[0].(type) {
		case *syntax.SglQuoted:
			return part.Value
		case *syntax.DblQuoted:
			return (&syntax.Word{Parts: part.Parts}).Lit()
		}
	}
	return word.Lit()
}
