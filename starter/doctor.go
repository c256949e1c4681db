package starter

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/starter/internal/doctor"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newDoctorCommand(a *app) *cobra.Command {
	var options doctor.Options
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, git, sandbox, forge, model, budget and notifications",
		Args:  cobra.NoArgs,
	}
	command.Flags().BoolVar(&options.RunTests, "tests", false, "also run setup and the tests in the sandbox, and check the time limits")
	command.Flags().BoolVar(&options.SendTest, "notify", false, "also send a test message to each notification target")
	a.jsonFlag(command)
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		return runDoctor(ctx, a, p, options)
	})
	return command
}

func runDoctor(ctx context.Context, a *app, p *operator.Project, options doctor.Options) error {
	options.Command = a.commandPrefix()
	if !a.json {
		options.OnFinding = a.printer().finding
		if a.interactive() {
			options.OfferToRaiseCap = func(ctx context.Context, to units.Money) (bool, error) { return offerToRaiseCap(ctx, a, p, to) }
		}
	}
	findings, err := doctor.Run(ctx, p, options)
	if err != nil {
		return err
	}
	failed := doctor.FailedChecks(findings)
	if a.json {
		err = printJSON(a, struct {
			OK     bool             `json:"ok"`
			Checks []doctor.Finding `json:"checks"`
		}{len(failed) == 0, findings})
	}
	if err != nil || len(failed) == 0 {
		return err
	}
	kind := operator.Failed
	if slices.Contains(failed, "config") || slices.Contains(failed, "settings") {
		kind = operator.Invalid
	}
	return operator.Errorf(kind, "to be mended: %s", strings.Join(failed, ", "))
}

func (out *printer) finding(f doctor.Finding) {
	style := map[doctor.Status]ansiStyle{doctor.OK: normal, doctor.Warning: yellow, doctor.Failed: red, doctor.Skipped: faint}[f.Status]
	out.label = "" // every finding shows its status
	out.row(string(f.Status), style, "%s: %s", f.Check, f.Detail)
	if f.Remedy != "" {
		out.row(string(f.Status), bold, "  %s", f.Remedy)
	}
}
