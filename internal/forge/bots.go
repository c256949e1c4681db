package forge

import (
	"context"
	"strings"
)

// BotPulls is a forge on which Renovate or Dependabot opens pull requests.
type BotPulls interface {
	// BotPulls lists their open ones, on which someone who may write has put the label ooda.
	BotPulls(ctx context.Context) ([]BotPull, error)
}

// BotPull is an update bot's pull request, from a branch of the repository itself.
type BotPull struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Head   string `json:"head"`
}

// IsBotBranch reports whether a branch is named as the bots name theirs. A self-hosted one has no other mark, since it runs as any user.
func IsBotBranch(name string) bool {
	return strings.HasPrefix(name, "renovate/") || strings.HasPrefix(name, "dependabot/")
}
