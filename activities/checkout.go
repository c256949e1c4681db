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

// tenancyFile holds a value that changes whenever a conversation's checkout must be made afresh.
const tenancyFile = "checkout.json"

// atWork runs use in the model's checkout, put back to the last saved patch.
func atWork[Out any](ctx context.Context, s *site, in Talk, use func(bench) (Out, error)) (Out, error) {
	slot := slotWrite
	if in.Change == "" {
		slot = skills.Slot
	}
	return atBench(ctx, s, slot, nil, func(b bench) (out Out, err error) {
		if err := b.lay(ctx, in); err != nil {
			return out, err
		}
		return use(b)
	})
}

func (b bench) lay(ctx context.Context, in Talk) error {
	patch, err := b.site.readPatch(in.Folder, in.Work.Patch)
	if err != nil {
		return err
	}
	tenancy, _, _ := store.ReadJSON[string](b.site.folder.Path(in.Folder, tenancyFile)) // at worst, one more rebuild
	problem, err := b.Prepare(ctx, workspace.Source{Commit: in.Work.Base, Patch: patch, Owner: in.Folder + tenancy, Editing: true, Untrusted: true})
	if err == nil && problem != "" { // setup saw no edit of the model's, so only the operator can mend it
		sentence, _, _ := strings.Cut(problem, "\n")
		return fault.Finalf("%s", sentence)
	}
	return err
}

// rebuild also drops the ignored files, which no patch holds and which otherwise stay from call to call.
func (b bench) rebuild(ctx context.Context, in Talk) error {
	if err := store.WriteJSON(b.site.folder.Path(in.Folder, tenancyFile), rand.Text()); err != nil {
		return err
	}
	return b.lay(ctx, in)
}

// rehearse finds out that setup works and that the model's code may run here, before any money is spent on writing it.
func (s *site) rehearse(ctx context.Context, in Talk) error {
	_, err := atWork(ctx, s, in, func(b bench) (None, error) {
		_, err := b.Shell(ctx, ":", workspace.ShellOptions{Timeout: s.cfg.TestTimeout.Duration()})
		return None{}, err
	})
	return err
}
