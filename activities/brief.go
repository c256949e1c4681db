package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/tools"
	"github.com/ooda/ooda/internal/workspace"
	checktests "github.com/ooda/ooda/skills/check-tests"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const (
	// failedRunFile, in a change's folder, has the output of its last failed test run.
	failedRunFile = "tests/failed.txt"
	styleCommits  = 6
	// longestRange is the most commits whose joint diff still points at a cause.
	longestRange = 5
)

// prepareBrief settles the commit that a model starts from, and completes the brief for it.
func (s *stepEnv) prepareBrief(ctx context.Context, c state.Change, brief devcycle.Brief, work *state.Version) (_ devcycle.Brief, err error) {
	if !c.Scripted {
		if work.Base, err = s.defaultHead(ctx); err != nil {
			return brief, err
		}
	}
	return withCheckout(ctx, s, slotGit, []string{work.Base}, func(co checkout) (devcycle.Brief, error) {
		return co.completeBrief(ctx, brief, c, work.Base)
	})
}

// completeBrief adds what the repository, the settings and earlier runs can tell an author.
func (co checkout) completeBrief(ctx context.Context, b devcycle.Brief, c state.Change, base string) (devcycle.Brief, error) {
	s := co.env
	if err := co.trackSecrets(ctx, base); err != nil {
		return b, err
	}
	suites, err := co.Suites(ctx, base, base)
	if err != nil {
		return b, err
	}
	memory := s.testMemory(engine.TestDomain(s.cfg))
	newest := memory.NewestOf(memory.Result.Failing())
	b.TestCommand = cmp.Or(s.cfg.TestCommandQuick, workspace.CommandsOf(s.cfg, suites.Own).Test)
	b.OneTest = memory.Result.Failures.Where(func(f testrun.Failure) bool { return slices.Contains(newest, f.Name) }).OneTest(b.TestCommand)
	inForce, _ := tools.InForce(ctx, s.settings.Permissions, s.cfg.Sandbox)
	b.Checks = s.cfg.LocalChecks()
	b.Allowed = devcycle.Allowed(inForce, s.cfg, b.TestCommand)
	b.Earlier = s.earlierAttempt(c.Action.LastChange)
	if c.Action.MendsTests {
		b.Culprits = co.culprits(ctx, memory)
	}
	if b.GuidanceFile, b.Guidance, err = co.guidance(ctx, base); err != nil {
		return b, err
	}
	if b.Paths, err = co.Paths(ctx, base); err != nil {
		return b, err
	}
	b.Subjects, err = co.latestSubjects(ctx, base)
	return b, err
}

func (co checkout) guidance(ctx context.Context, base string) (file, text string, err error) {
	for _, file := range []string{"AGENTS.md", "CLAUDE.md"} {
		if data, err := co.ReadFile(ctx, base, file, devcycle.GuidanceBytes); !errors.Is(err, fs.ErrNotExist) {
			return file, plain.Text(string(data)), err
		}
	}
	return "", "", nil
}

// culprits leaves out one whose diff cannot be had, since the evidence names it anyway.
func (co checkout) culprits(ctx context.Context, memory checktests.Memory) (found []devcycle.Culprit) {
	if memory.Conclusion == nil {
		return nil
	}
	for _, blame := range memory.Conclusion.Blames[:min(len(memory.Conclusion.Blames), engine.MaxBlames)] {
		if blame.Count > longestRange {
			continue
		}
		if patch, err := co.PatchBetween(ctx, blame.Passes, blame.Commits[0]); err == nil {
			name := plain.Line(blame.String(), 2*titleBytes)
			if blame.Kind == state.Suspect {
				name += ", probably"
			}
			found = append(found, devcycle.Culprit{Name: name, Patch: co.env.vault.RedactTracked(string(patch))})
		}
	}
	return found
}

func (co checkout) latestSubjects(ctx context.Context, base string) (subjects []string, err error) {
	commits, err := co.Log(ctx, "", base, 5*styleCommits)
	for _, commit := range commits {
		if len(subjects) < styleCommits && !strings.HasPrefix(commit.Subject, "Merge ") && !strings.HasSuffix(commit.Author, "[bot]") {
			subjects = append(subjects, plain.Line(commit.Subject, titleBytes))
		}
	}
	return subjects, err
}

// earlierAttempt returns what is left of a change that has ended. Its files may have been pruned.
func (s *stepEnv) earlierAttempt(id string) devcycle.Attempt {
	if id == "" {
		return devcycle.Attempt{}
	}
	record, kept, _ := s.home.Record(id)
	if !kept {
		return devcycle.Attempt{}
	}
	patch, _ := s.readPatch(changeFolder(id), record.Work.Patch)
	attempt := devcycle.Attempt{
		Why: fmt.Sprintf("It ended as %s.", endSentence(record)), Patch: s.vault.RedactTracked(string(patch)),
	}
	if record.Outcome == state.Failed {
		output, _ := os.ReadFile(s.home.Change(id, failedRunFile))
		attempt.Output = string(output)
	}
	return attempt
}
