package updatedeps

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/forge"
)

const configBytes = 1 << 20

var (
	renovateConfig   = regexp.MustCompile(`^((\.(github|gitlab|gitea|forgejo)/)?renovate\.json[5c]?|\.renovaterc(\.json[5c]?)?)$`)
	dependabotConfig = regexp.MustCompile(`^\.github/dependabot\.ya?ml$`)
	// dependabotNames are its words for the ecosystems.
	dependabotNames = map[string]deps.Ecosystem{"gomod": deps.Go, "npm": deps.NPM, "uv": deps.PyPI, "pip": deps.PyPI, "cargo": deps.Cargo}
)

// botsSetUp names the bot that looks after each ecosystem. Many a Dependabot has only the CI's actions in its care.
func botsSetUp(paths []string, read func(file string) []byte) map[deps.Ecosystem]string {
	bots, renovate := map[deps.Ecosystem]string{}, slices.ContainsFunc(paths, renovateConfig.MatchString)
	for _, file := range paths {
		if file != "package.json" && !dependabotConfig.MatchString(file) {
			continue
		}
		var manifest struct{ Renovate *struct{} }
		var dependabot struct {
			Updates []struct {
				Ecosystem string `yaml:"package-ecosystem"`
				Limit     *int   `yaml:"open-pull-requests-limit"` // 0 leaves it only the advisories
			}
		}
		if text := []byte(plain.Decode(read(file))); file == "package.json" {
			renovate = renovate || json.Unmarshal(text, &manifest) == nil && manifest.Renovate != nil
		} else if yaml.Unmarshal(text, &dependabot) != nil {
			continue // nor can Dependabot read it
		}
		for _, u := range dependabot.Updates {
			if u.Limit == nil || *u.Limit > 0 {
				bots[dependabotNames[u.Ecosystem]] = "Dependabot"
			}
		}
	}
	for _, ecosystem := range dependabotNames {
		if renovate {
			bots[ecosystem] = "Renovate"
		}
	}
	return bots
}

// redPull is a bot's pull request that a maintainer has handed to us, and whose checks fail.
type redPull struct {
	forge.BotPull
	failed []string
}

func (r *run) redPulls(ctx context.Context) (red []redPull, err error) {
	bots, hasBots := r.Forge.(forge.BotPulls)
	ci, hasCI := r.Forge.(forge.CI)
	if !hasBots || !hasCI {
		return nil, nil
	}
	pulls, err := bots.BotPulls(ctx)
	for _, pull := range pulls {
		checks, err := ci.Checks(ctx, pull.Head)
		if err != nil {
			return nil, err
		}
		if checks.Verdict == forge.Red {
			red = append(red, redPull{pull, checks.Failed})
		}
	}
	return red, err
}
