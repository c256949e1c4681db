// Package doctor checks a project's set-up. It starts no server, prints nothing, and changes nothing unasked.
package doctor

import (
	"context"
	"slices"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/starter/internal/operator"
)

// Status is the outcome of a check.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is one thing that a check found. Its text holds no secret.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"` // unless Detail has it
}

// Options says what to check beyond the quick things, and whom to tell.
type Options struct {
	RunTests  bool          // run setup and the tests in the sandbox
	SendTest  bool          // send a test message to each notification target
	Command   string        // how remedies call this program
	OnFinding func(Finding) // if set, gets each finding as it is made
	// OfferToRaiseCap, if set, raises a cap that is too low if a person agrees, and reports whether they did.
	OfferToRaiseCap func(context.Context, units.Money) (bool, error)
}

// doctor is one run of the checks.
type doctor struct {
	Options
	p     *operator.Project
	vault *secrets.Vault
	check string // the one in progress
	found []Finding
}

// Run makes every check. Its only error is that of ctx. Long steps are announced through p.Notify.
func Run(ctx context.Context, p *operator.Project, options Options) ([]Finding, error) {
	d := &doctor{Options: options, p: p, vault: p.Vault()}
	for _, check := range []struct {
		name        string
		run         func(context.Context)
		needsConfig bool
	}{
		{"config", d.checkConfig, false}, {"settings", d.checkSettings, false}, {"skills", d.checkSkills, true},
		{"git", d.checkGit, false}, {"state", d.checkState, false}, {"temporal", d.checkTemporal, false}, {"running", d.checkRunning, true},
		{"sandbox", d.checkSandbox, false}, {"forge", d.checkForge, true}, {"commits", d.checkCommits, true}, {"model", d.checkModel, true},
		{"author", d.checkAuthor, true}, {"budget", d.checkBudget, true}, {"notifications", d.checkNotifications, true}, {"tests", d.checkTests, true},
	} {
		if d.check = check.name; check.needsConfig && slices.Contains(FailedChecks(d.found), "config") {
			d.report(Skipped, "it needs a sound config", "")
		} else {
			check.run(ctx)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return d.found, nil
}

// report records a finding of the check in progress.
func (d *doctor) report(status Status, detail, remedy string) {
	finding := Finding{d.check, status, d.vault.Redact(detail), d.vault.Redact(remedy)}
	d.found = append(d.found, finding)
	if d.OnFinding != nil {
		d.OnFinding(finding)
	}
}

// result reports err as a failure, or if there is none, that all is well.
func (d *doctor) result(err error, detail string) {
	if err != nil {
		d.report(Failed, err.Error(), "")
	} else {
		d.report(OK, detail, "")
	}
}

// FailedChecks names each check that has a failed finding.
func FailedChecks(findings []Finding) (checks []string) {
	for _, f := range findings {
		if f.Status == Failed {
			checks = append(checks, f.Check)
		}
	}
	return slices.Compact(checks)
}
