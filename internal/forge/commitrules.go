package forge

import "context"

// CommitRules is what the default branch demands of each commit.
type CommitRules struct{ Signed, SignedOff bool }

// CommitRuler is a forge whose branches can have such rules.
type CommitRuler interface {
	CommitRules(ctx context.Context) (CommitRules, error)
}
