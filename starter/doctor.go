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

func (a *app) doctorCommand() *cobra.Command {
	var options doctor.Options
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, git, sandbox, forge, model, budget and notifications",
		Args:  cobra.NoArgs,
	}
	command.Flags().BoolVar(&options.RunTests, "tests", false, "also run setup and the tests in the sandbox, and check the time limits")
	command.Flags().BoolVar(&options.SendTest, "notify", false, "also send a test message to each notification target")
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.runDoctor(command.Context(), options, *asJSON)
	}
	return command
}

func (a *app) runDoctor(ctx context.Context, options doctor.Options, asJSON bool) error {
	p, err := a.project()
	if err != nil {
		return err
	}
	options.Command = a.self()
	if !asJSON {
		options.OnFinding = a.sheet().finding
		if a.attended() {
			options.AskToRaiseCap = func(ctx context.Context, to units.Money) (bool, error) { return a.askToRaiseCap(ctx, to) }
		}
	}
	findings, err := doctor.Run(ctx, p, options)
	if err != nil {
		return err
	}
	failed := doctor.FailedChecks(findings)
	if asJSON {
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

func (s *sheet) finding(f doctor.Finding) {
	tone := map[doctor.Status]colour{doctor.OK: normal, doctor.Warning: yellow, doctor.Failed: red, doctor.Skipped: faint}[f.Status]
	s.label = "" // every finding shows its status
	s.row(string(f.Status), tone, "%s: %s", f.Check, f.Detail)
	if f.Remedy != "" {
		s.row(string(f.Status), bold, "  %s", f.Remedy)
	}
}
