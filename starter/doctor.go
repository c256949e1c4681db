package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/secrets"
)

// verdict is what came of one check.
type verdict string

const (
	sound     verdict = "ok"
	doubtful  verdict = "warning"
	faulty    verdict = "failed"
	unchecked verdict = "skipped"
)

// diagnosis is one thing that the doctor found.
type diagnosis struct {
	Check   string  `json:"check"`
	Verdict verdict `json:"status"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitempty"` // unless Detail has it
}

// doctor examines a project. It starts no server and changes nothing unasked.
type doctor struct {
	*app
	p                     *project
	vault                 *secrets.Vault
	tests, notify, asJSON bool

	sheet *sheet
	check string // the one in progress
	found []diagnosis
}

func (a *app) doctorCommand() *cobra.Command {
	d := &doctor{app: a}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, git, sandbox, forge, model, budget and notifications",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return d.run(command.Context()) },
	}
	command.Flags().BoolVar(&d.tests, "tests", false, "also run setup and the tests in the sandbox, and check the time limits")
	command.Flags().BoolVar(&d.notify, "notify", false, "also send a test message to each notification target")
	command.Flags().BoolVar(&d.asJSON, "json", false, "print JSON")
	return command
}

func (d *doctor) run(ctx context.Context) (err error) {
	if d.p, err = d.project(); err != nil {
		return err
	}
	d.vault, d.sheet = d.p.vault(), d.app.sheet()
	for _, check := range []struct {
		name        string
		run         func(context.Context)
		needsConfig bool
	}{
		{"config", d.checkConfig, false}, {"settings", d.checkSettings, false}, {"skills", d.checkSkills, true},
		{"git", d.checkGit, false}, {"state", d.checkState, false}, {"temporal", d.checkTemporal, false},
		{"sandbox", d.checkSandbox, false}, {"forge", d.checkForge, true}, {"model", d.checkModel, true},
		{"budget", d.checkBudget, true}, {"notifications", d.checkNotifications, true}, {"tests", d.checkTests, true},
	} {
		if d.check = check.name; check.needsConfig && d.failed("config") {
			d.tell(unchecked, "it needs a sound config", "")
		} else {
			check.run(ctx)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return d.conclude()
}

// tell records a finding of the check in progress, and prints it at once.
func (d *doctor) tell(v verdict, detail, remedy string) {
	found := diagnosis{d.check, v, d.vault.Redact(detail), d.vault.Redact(remedy)}
	d.found = append(d.found, found)
	if d.asJSON {
		return
	}
	tone := map[verdict]colour{sound: normal, doubtful: yellow, faulty: red, unchecked: faint}[v]
	d.sheet.label = ""
	d.sheet.row(string(v), tone, "%s: %s", found.Check, found.Detail)
	if remedy != "" {
		d.sheet.row(string(v), bold, "  %s", found.Remedy)
	}
}

func (d *doctor) failed(check string) bool {
	return slices.ContainsFunc(d.found, func(f diagnosis) bool { return f.Check == check && f.Verdict == faulty })
}

func (d *doctor) conclude() error {
	var failed []string
	for _, f := range d.found {
		if f.Verdict == faulty && !slices.Contains(failed, f.Check) {
			failed = append(failed, f.Check)
		}
	}
	if d.asJSON {
		if err := printJSON(d.app, struct {
			OK     bool        `json:"ok"`
			Checks []diagnosis `json:"checks"`
		}{len(failed) == 0, d.found}); err != nil {
			return err
		}
	}
	switch {
	case d.failed("config") || d.failed("settings"):
		return exitf(exitUsage, "to be mended: %s", strings.Join(failed, ", "))
	case len(failed) > 0:
		return fmt.Errorf("to be mended: %s", strings.Join(failed, ", "))
	}
	return nil
}
