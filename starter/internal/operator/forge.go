package operator

import (
	"cmp"
	"context"
	"os"
	"regexp"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/forge/gitea"
	"github.com/ooda/ooda/internal/forge/github"
	"github.com/ooda/ooda/internal/git"
)

// mayHavePulls matches the usual names of Gitea and GitHub Enterprise servers. That is good for a hint, never for a token.
var mayHavePulls = regexp.MustCompile(`(?i)(^|//|@)(gitea\.|forgejo\.|codeberg\.org|github\.|ghe\.)`)

// detectForge picks the forge of a new config, and returns what to add to its name.
// It picks GitHub or Gitea only where there are credentials for that very server, so that a fresh clone works with no key.
func detectForge(ctx context.Context, repo *git.Repo, initial *config.Initial) (hint string) {
	initial.ForgeKind = config.ForgeLocal
	origin, _ := repo.Origin(ctx) // without one, the forge is local
	if origin == "" {
		return ""
	}
	remote, err := repo.OriginRemote(ctx, nil)
	for _, address := range []string{origin, remote.URL} { // insteadOf may hide the host
		name, baseURL, onGitHub := github.Detect(address)
		switch {
		case !onGitHub:
			continue
		case os.Getenv("GITHUB_TOKEN") == "" && !github.LoggedIn(ctx, baseURL):
			return " It is on GitHub: with GITHUB_TOKEN set, docs/forges.md shows how to use pull requests."
		}
		initial.ForgeKind, initial.Repo, initial.BaseURL = config.ForgeGitHub, name, baseURL
		return ""
	}
	address := cmp.Or(remote.URL, origin)
	if name, baseURL, onGitea := gitea.Detect(address); onGitea && os.Getenv("GITEA_TOKEN") != "" {
		initial.ForgeKind, initial.Repo, initial.BaseURL = config.ForgeGitea, name, baseURL
		return ""
	}
	if os.Getenv("GITEA_TOKEN") != "" || mayHavePulls.MatchString(address) {
		hint = " If it is on Gitea or GitHub Enterprise, docs/forges.md shows how to use pull requests."
	}
	if err != nil {
		return " Only this clone is watched, since " + err.Error() + "."
	}
	initial.ForgeKind = config.ForgeGit
	return " It watches origin, with your own git credentials, and not what is only in this clone." + hint
}

// UnwatchedOrigin tells of an origin that is not watched for want of a config, or is "".
// With no config, ooda uses no credential and runs no commit that the operator has not fetched.
func (p *Project) UnwatchedOrigin() string {
	if p.Files.ConfigFile != "" {
		return ""
	}
	ctx := context.Background() // it only reads git's config
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return ""
	}
	if origin, _ := repo.Origin(ctx); origin == "" {
		return ""
	}
	return "With no config only this clone is watched, and not origin. `ooda init` sets that up."
}
