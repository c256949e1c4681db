package forges

import (
	"context"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
)

// TryCommitter returns who commits for the project in dir, once it is known that they can, and that the forge will take it.
func TryCommitter(ctx context.Context, dir string, f forge.Forge) (git.Committer, error) {
	by, err := git.CommitterOf(ctx, dir)
	var rules forge.CommitRules
	if reader, ok := f.(forge.CommitRulesReader); ok && err == nil {
		rules, err = reader.CommitRules(ctx)
	}
	if prober, ok := f.(forge.PushProber); ok && err == nil {
		err = prober.TryPush(ctx)
	}
	switch {
	case err != nil:
		return by, err
	case rules.Signed && !by.Signs():
		return by, fault.Finalf("the default branch takes only signed commits: set commit.gpgsign and user.signingkey with `git config`, to a key that the forge knows")
	case rules.SignedOff && by.SignOff() == "":
		return by, fault.Finalf("the default branch takes only commits that are signed off: to have that done in your name, run `git config format.signOff true`")
	}
	return by, by.Try(ctx)
}
