package starter

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

// hintBytes keeps a completion's description on one line of a terminal.
const hintBytes = 70

// completeArguments lets the shell complete ids and domains. They come from the snapshot, so no server is asked.
func completeArguments(a *app, root *cobra.Command) {
	_ = root.MarkPersistentFlagDirname("dir") // it fails only for an unknown flag
	choices := map[string]func(*operator.Project, *state.State) []cobra.Completion{
		"approve": answerable, "reject": answerable, "revise": revisable, "show": showable, "revert": revertible, "lens": domainNames, "cascade": domainNames,
	}
	for _, command := range root.Commands() {
		if list := choices[command.Name()]; list != nil {
			command.ValidArgsFunction = firstArgument(a, list)
		}
	}
}

func firstArgument(a *app, list func(*operator.Project, *state.State) []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		p, err := a.project()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		saved, _, _ := p.Home.Load() // a shell has no place for an error
		return list(p, &saved), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func hinted(id, hint string) cobra.Completion {
	return cobra.CompletionWithDesc(id, plain.Line(hint, hintBytes))
}

func answerable(_ *operator.Project, s *state.State) (ids []cobra.Completion) {
	for _, c := range s.OpenChanges() {
		if c.Asking() {
			ids = append(ids, hinted(c.Approval.ID, string(c.Approval.Kind)+": "+c.Title()))
		}
	}
	for _, action := range s.Actions {
		if action.Status == state.Pending {
			ids = append(ids, hinted(action.ID, action.Title))
		}
	}
	return ids
}

func revisable(_ *operator.Project, s *state.State) (ids []cobra.Completion) {
	for _, c := range s.OpenChanges() {
		if !c.Scripted && c.Commit == "" {
			ids = append(ids, hinted(c.ID, c.Title()))
		}
	}
	return ids
}

func showable(p *operator.Project, s *state.State) []cobra.Completion {
	ids := answerable(p, s)
	for _, c := range slices.Backward(s.Changes) {
		ids = append(ids, hinted(c.ID, c.Title()))
	}
	return ids
}

func domainNames(p *operator.Project, _ *state.State) []cobra.Completion {
	return slices.Sorted(maps.Keys(p.Config.Domains))
}

func revertible(_ *operator.Project, s *state.State) (ids []cobra.Completion) {
	for _, m := range slices.Backward(s.Merges) {
		if !m.Reverted {
			ids = append(ids, hinted(m.Change, m.Title))
		}
	}
	return ids
}
