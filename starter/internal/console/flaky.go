package console

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

const shownErrorBytes = 2000

type flakyView struct {
	frame
	Tests []flakyRow
}

type flakyRow struct {
	state.Flake
	Rate, Error string
	Fix         *state.Action // that is queued for it, if any
}

func flakyPage(v *request) (string, any, error) {
	// The state has the worst few, and check-tests remembers all.
	var memory checktests.Memory
	if json.Unmarshal(v.project.Home.Saved(engine.TestDomain(v.project.Config), engine.CheckTests).Memory, &memory) != nil {
		memory = checktests.Memory{Flaky: v.status.Flaky}
	}
	view, redact := flakyView{frame: v.titled("flaky", "Flaky tests")}, v.project.Vault().Redact
	for _, flake := range memory.Flaky {
		if flake.Expired(time.Now()) {
			continue
		}
		row := flakyRow{
			Flake: flake, Rate: fmt.Sprintf("%.0f%%", 100*float64(flake.Failures)/float64(max(flake.Runs, 1))),
			Error: plain.BothEnds(redact(memory.FlakyTest(flake.Name).Error), shownErrorBytes),
			Fix: state.Find(v.status.Actions, func(a state.Action) bool {
				return a.Open() && len(checktests.Memory{Flaky: []state.Flake{flake}}.FlakesFor(a, a.Task)) > 0
			}),
		}
		row.Name = redact(flake.Name)
		view.Tests = append(view.Tests, row)
	}
	return "flaky", view, nil
}
