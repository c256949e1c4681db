package activities

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
)

// nameOnly is a forge on which any other call panics.
type nameOnly struct {
	forge.Forge
	name string
}

func (f nameOnly) Name() string { return f.name }

func TestAProposalIsSoughtOnlyOnItsOwnForge(t *testing.T) {
	on := func(name string) *stepEnv {
		kind, _, _ := strings.Cut(name, " ")
		return &stepEnv{cfg: config.Config{Forge: config.Forge{Kind: kind}}, openForge: nameOnly{name: name}}
	}
	const local, origin, hub = "local", "git (example.com/acme/shop)", "github (github.com/acme/shop)"
	for name, c := range map[string]struct {
		change      state.Change
		same, other string
	}{
		"another kind":                      {state.Change{Forge: local}, local, origin},
		"another origin":                    {state.Change{Forge: origin}, origin, "git (example.com/me/shop)"},
		"an earlier release's branch":       {state.Change{}, local, origin},
		"an earlier release's pull request": {state.Change{Number: 3}, hub, local},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := on(c.same).forgeOf(t.Context(), c.change)
			require.NoError(t, err)

			s := on(c.other)
			_, result, err := s.proposalStatus(t.Context(), c.change)
			assert.Empty(t, result.Closed)
			for _, err := range []error{err, s.postComment(t.Context(), c.change, "Waiting."), s.cancelMerge(t.Context(), c.change)} {
				require.ErrorAs(t, err, new(*fault.Final))
				assert.ErrorContains(t, err, "set that back")
			}
		})
	}
}

// statusOnly is a forge whose proposals all stand alike.
type statusOnly struct {
	nameOnly
	status forge.ProposalStatus
}

func (f statusOnly) Status(context.Context, forge.Proposal) (forge.ProposalStatus, error) {
	return f.status, nil
}

func TestAMergeIntoAnotherBranchIsNeitherOursNorARejection(t *testing.T) {
	s := &stepEnv{cfg: config.Default(), openForge: statusOnly{status: forge.ProposalStatus{State: forge.Closed, MergedInto: "release"}}}
	_, result, err := s.proposalStatus(t.Context(), state.Change{})
	require.NoError(t, err)
	assert.Equal(t, state.Abandoned, result.Closed)
	assert.Contains(t, result.Why, "merged into release")
}
