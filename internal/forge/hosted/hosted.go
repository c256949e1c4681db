// Package hosted is what the forges with an HTTP API share: how a token
// travels, how errors are sorted, and what comments, reviews, labels and checks
// mean. Each forge turns its own replies into the values here.
package hosted

import (
	"regexp"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

// MayWrite reports whether a login is a person who may write to the repository. It is false for "".
type MayWrite func(login string) (bool, error)

var repoName = regexp.MustCompile(`^\w[\w.-]*/\.*[\w-][\w.-]*$`)

// SplitRepo reads owner/name.
func SplitRepo(repo string) (owner, name string, err error) {
	if !repoName.MatchString(repo) {
		return "", "", fault.Finalf("forge.repo must be owner/name, as in octocat/hello-world")
	}
	owner, name, _ = strings.Cut(repo, "/")
	return owner, name, nil
}
