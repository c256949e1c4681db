package activities

import (
	"context"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/git"
)

// checkCommitter finds out, before any money is spent, that commits can be made as the operator and the forge demand.
func (s *stepEnv) checkCommitter(ctx context.Context) error {
	f, err := s.forge(ctx)
	if err == nil {
		_, err = forges.TryCommitter(ctx, s.Dir, f)
	}
	return err
}

// sign gives a commit that is to be pushed the signature and the sign-off that the operator's git is set up for.
func (co checkout) sign(ctx context.Context, change, commit string) (string, error) {
	by, err := git.CommitterOf(ctx, co.env.Dir)
	if err != nil {
		return "", err
	}
	return co.Recommit(ctx, commit, by, co.env.home.Change(change, "signed"))
}

// trailers name, in the commit that lands, who approved it and who signs it off.
func (s *stepEnv) trailers(ctx context.Context, consent state.Consent) (lines []string, err error) {
	if consent.By != "" {
		lines = append(lines, "Approved-by: "+consent.By)
	}
	by, err := git.CommitterOf(ctx, s.Dir)
	if signOff := by.SignOff(); signOff != "" {
		lines = append(lines, signOff)
	}
	return lines, err
}
