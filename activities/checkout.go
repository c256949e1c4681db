package activities

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
)

// The checkouts of a project. Those of check-tests and of users' skills are apart from these.
const (
	slotWrite  = "write"  // the model's tools
	slotVerify = "verify" // our tests of its work, which it cannot reach
	slotGit    = "git"    // commits, diffs and pushes, which need no files and wait for no test
)

// checkout is an open checkout, and the step that it serves.
type checkout struct {
	*workspace.Workspace
	env     *stepEnv
	project workspace.Options
}

// withCheckout runs use with a checkout that has the given commits.
func withCheckout[Out any](ctx context.Context, s *stepEnv, slot string, commits []string, use func(checkout) (Out, error)) (out Out, err error) {
	project, err := s.workspaces(ctx)
	if err != nil {
		return out, err
	}
	space, err := workspace.Open(ctx, project, slot)
	if err != nil {
		return out, err
	}
	defer func() { _ = space.Close() }()
	for _, commit := range commits {
		if commit == "" {
			continue
		}
		if err := space.Fetch(ctx, project.Remote, commit); err != nil {
			return out, err
		}
	}
	return use(checkout{space, s, project})
}

// generationFile holds a value that changes whenever a conversation's checkout must be made afresh.
const generationFile = "checkout.json"

// withModelCheckout runs use in the model's checkout, put back to the last saved patch.
func withModelCheckout[Out any](ctx context.Context, s *stepEnv, in Conversation, use func(checkout) (Out, error)) (Out, error) {
	slot := slotWrite
	if in.Change == "" {
		slot = skills.Slot
	}
	return withCheckout(ctx, s, slot, nil, func(co checkout) (out Out, err error) {
		if err := co.restore(ctx, in); err != nil {
			return out, err
		}
		return use(co)
	})
}

func (co checkout) restore(ctx context.Context, in Conversation) error {
	patch, err := co.env.readPatch(in.Folder, in.Work.Patch)
	if err != nil {
		return err
	}
	update, err := co.env.readUpdate(in.Folder)
	if err != nil {
		return err
	}
	generation, _, _ := store.ReadJSON[string](co.env.home.Path(in.Folder, generationFile)) // at worst, one more rebuild
	problem, err := co.Prepare(ctx, workspace.Source{Commit: in.Work.Base, Patch: patch, Update: update, Owner: in.Folder + generation, Editing: true, Untrusted: true})
	if err == nil && problem != "" { // setup saw no edit of the model's, so only the operator can mend it
		sentence, _, _ := strings.Cut(problem, "\n")
		return fault.Finalf("%s", sentence)
	}
	return err
}

// rebuild also drops the ignored files, which no patch holds and which otherwise stay from call to call.
func (co checkout) rebuild(ctx context.Context, in Conversation) error {
	if err := store.WriteJSON(co.env.home.Path(in.Folder, generationFile), rand.Text()); err != nil {
		return err
	}
	return co.restore(ctx, in)
}

// checkSetup finds out that setup works and that the model's code may run here, before any money is spent on writing it.
func (s *stepEnv) checkSetup(ctx context.Context, in Conversation) error {
	_, err := withModelCheckout(ctx, s, in, func(co checkout) (None, error) {
		_, err := co.Shell(ctx, ":", workspace.ShellOptions{Timeout: s.cfg.TestTimeout.Duration()})
		return None{}, err
	})
	return err
}
