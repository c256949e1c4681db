package starter

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newLensCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "lens DOMAIN", Short: "Show what a domain has learned", Args: cobra.ExactArgs(1)}
	a.jsonFlag(command)
	command.RunE = withDomain(a, func(_ context.Context, p *operator.Project, args []string) error {
		if _, _, err := store.ReadJSON[state.Lens](p.Home.LensPath(args[0])); err != nil {
			a.warn("%v, so the domain behaves as if it had learned nothing", err)
		}
		lens := p.Home.Lens(args[0])
		for _, list := range []*[]state.LensItem{&lens.Focus, &lens.Thresholds, &lens.Signals, &lens.Deprecated} {
			*list = append([]state.LensItem{}, *list...) // in JSON [], never null
		}
		return printResult(a, lens, printLens)
	})
	command.AddCommand(newLensResetCommand(a))
	return command
}

func newLensResetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "reset DOMAIN", Short: "Make a domain forget what it has learned", Args: cobra.ExactArgs(1),
		RunE: withDomain(a, func(_ context.Context, p *operator.Project, args []string) error {
			if err := os.Remove(p.Home.LensPath(args[0])); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			a.say("%s is back to its base behaviour.", args[0])
			return nil
		}),
	}
}

func printLens(a *app, lens state.Lens) {
	out := a.printer()
	out.heading("The lens of %s", lens.Domain)
	list := func(label string, items []state.LensItem) {
		for _, item := range items {
			style, effect := faint, "does not apply"
			if item.Applies() {
				style, effect = normal, "applies"
			}
			if item.Value != 0 {
				out.row(label, style, "%s = %g (%s, %s)", item.Item, item.Value, item.Confidence, effect)
			} else {
				out.row(label, style, "%s (%s, %s)", item.Item, item.Confidence, effect)
			}
		}
	}
	list("Focus", lens.Focus)
	list("Limits", lens.Thresholds)
	list("Signals", lens.Signals)
	list("Dropped", lens.Deprecated)
	if out.label == "" {
		a.say("  It has learned nothing yet.")
	}
}
