package activities

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
)

func TestAProposalIsSoughtOnlyOnItsOwnForge(t *testing.T) {
	local, origin := config.Forge{Kind: config.ForgeLocal}, config.Forge{Kind: config.ForgeGit}
	hub, tea := config.Forge{Kind: config.ForgeGitHub, Repo: "acme/shop"}, config.Forge{Kind: config.ForgeGitea, Repo: "acme/shop"}
	for name, c := range map[string]struct {
		change      state.Change
		same, other config.Forge
	}{
		"another kind":                      {state.Change{Forge: local.Name()}, local, origin},
		"a branch with no pull request":     {state.Change{Forge: origin.Name()}, origin, tea},
		"another kind of host":              {state.Change{Forge: hub.Name(), Number: 3}, hub, tea},
		"another repository":                {state.Change{Forge: hub.Name(), Number: 3}, config.Forge{Kind: hub.Kind, Repo: "Acme/Shop"}, config.Forge{Kind: hub.Kind, Repo: "acme/till"}},
		"an earlier release's branch":       {state.Change{}, local, origin},
		"an earlier release's pull request": {state.Change{Number: 3}, hub, local},
	} {
		t.Run(name, func(t *testing.T) {
			s := &stepEnv{cfg: config.Config{Forge: c.same}, openForge: struct{ forge.Forge }{}} // any call to it panics
			require.NoError(t, s.checkSameForge(c.change))

			s.cfg.Forge = c.other
			_, seen, err := s.proposalStatus(t.Context(), c.change)
			assert.Empty(t, seen.Closed)
			for _, err := range []error{err, s.postComment(t.Context(), c.change, "Waiting."), s.cancelMerge(t.Context(), c.change)} {
				require.ErrorAs(t, err, new(*fault.Final))
				assert.ErrorContains(t, err, "set forge back")
			}
		})
	}
}

// statusOnly is a forge whose proposals all stand alike.
type statusOnly struct {
	forge.Forge
	standing forge.ProposalStatus
}

func (f statusOnly) Status(context.Context, forge.Proposal) (forge.ProposalStatus, error) {
	return f.standing, nil
}

func TestAMergeIntoAnotherBranchIsNeitherOursNorARejection(t *testing.T) {
	s := &stepEnv{cfg: config.Default(), openForge: statusOnly{standing: forge.ProposalStatus{State: forge.Closed, MergedInto: "release"}}}
	_, seen, err := s.proposalStatus(t.Context(), state.Change{Forge: s.cfg.Forge.Name()})
	require.NoError(t, err)
	assert.Equal(t, state.Abandoned, seen.Closed)
	assert.Contains(t, seen.Why, "merged into release")
}
