package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
)

const (
	alertSuiteNotRun = "suite_not_run"
	// suiteAlerts leaves a report room for its other alerts.
	suiteAlerts = 5
)

// SuiteNotRun is a suite that the test command leaves out.
type SuiteNotRun struct{ Name, Why string }

// AddSuitesNotRun gives a report an alert for each suite, and keeps its green from vouching for them.
func AddSuitesNotRun(r *state.Report, suites []SuiteNotRun) {
	var names []string
	for _, suite := range suites {
		names = append(names, suite.Name)
	}
	for i, suite := range suites[:min(len(suites), suiteAlerts)] {
		if i == suiteAlerts-1 {
			suite.Name = strings.Join(names[i:], ", ")
		}
		r.Alerts = append(r.Alerts, state.Alert{
			Severity: state.Info, Type: alertSuiteNotRun, Subject: Digest(suite.Name),
			Detail: fmt.Sprintf("Not run: %s (%s). A change there needs a person until test_command names its folder.", suite.Name, suite.Why),
		})
	}
	if r.Verdict == state.Green && len(names) > 0 {
		r.Cause = strings.TrimSpace(r.Cause + " Not run: " + strings.Join(names, ", ") + ".")
	}
}

func (p update) announceSuites(raised []state.ActiveAlert) {
	var details []string
	for _, a := range slices.DeleteFunc(slices.Clone(raised), func(a state.ActiveAlert) bool { return a.Type != alertSuiteNotRun }) {
		details = append(details, a.Detail)
	}
	if len(details) > 0 {
		p.notify("Some tests are not run", strings.Join(details, " "))
	}
}
