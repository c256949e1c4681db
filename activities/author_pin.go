package activities

import (
	"context"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// pinAuthor keeps out the releases that broke the tests.
type pinAuthor struct{ *stepEnv }

// hasPin reports whether the last search has named a release to keep out, at a level that may do so.
func (s *stepEnv) hasPin() bool {
	if s.cfg.Level() < config.Autonomous {
		return false
	}
	if s.pinFound == nil { // the memory lists every test, so a step decodes it once
		conclusion := s.testMemory(engine.TestDomain(s.cfg)).Conclusion
		s.pinFound = new(conclusion != nil && len(conclusion.ToPin()) > 0)
	}
	return *s.pinFound
}

// begin edits the manifests of the default branch as it is now.
func (s pinAuthor) begin(ctx context.Context, in StepInput, _ devcycle.Brief, begun BeginResult) (_ BeginResult, err error) {
	memory := s.testMemory(engine.TestDomain(s.cfg))
	releases, why := memory.PinFor(in.Change.Action)
	if len(releases) == 0 {
		begun.Obsolete = "the tests have run again since those releases were blamed"
		return begun, nil
	}
	if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
		return begun, err
	}
	if begun.Work.Message, err = s.saveMessage(in.folder(), devcycle.NewMessage(in.Change.Action.Title, why)); err != nil {
		return begun, err
	}
	return withCheckout(ctx, s.stepEnv, slotGit, []string{begun.Work.Base}, func(co checkout) (BeginResult, error) {
		patch, err := co.Pin(ctx, begun.Work.Base, memory.GreenVersions, releases)
		switch {
		case err != nil:
		case len(patch) == 0:
			begun.Fatal = "no manifest that git tracks can take the pin, or they have it already"
		default:
			begun.Work.Patch, err = s.savePatch(in.folder(), patch)
		}
		return begun, err
	})
}
