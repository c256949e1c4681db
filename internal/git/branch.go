package git

import (
	"context"
	"regexp"

	"github.com/ooda/ooda/internal/fault"
)

const branchPrefix = "refs/heads/"

// badBranch matches what git-check-ref-format(1) forbids.
var badBranch = regexp.MustCompile(`^$|^@$|^[-/.]|[/.]$|[\x00-\x20\x7f~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(/|$)`)

func checkBranch(name string) error {
	if badBranch.MatchString(name) {
		return fault.Finalf("%q is not a name that git allows for a branch", name)
	}
	return nil
}

// BranchHead returns the commit at a local branch, or "" if there is no such branch.
func (r *Repo) BranchHead(ctx context.Context, branch string) (string, error) {
	if err := checkBranch(branch); err != nil {
		return "", err
	}
	return r.resolve(ctx, branchPrefix+branch)
}
