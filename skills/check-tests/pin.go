package checktests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

func releasesCause(blames []state.ReleaseBlame) string {
	var claims []string
	for _, b := range blames {
		claims = append(claims, b.Claim())
	}
	return plain.Line(strings.Join(claims, "; "), maxAlertBytes-30) + ". No commit is at fault."
}

// pins names each version to keep. A later release that fails too changes none of them.
func (m Memory) pins() (pins []string) {
	for _, r := range m.Conclusion.ToPin() {
		pins = append(pins, r.Name+" to "+r.From)
	}
	return slices.Sorted(slices.Values(pins))
}

func (m Memory) pinSource() string { return "pin:" + keyOf(m.pins()) }

func (m Memory) pin() state.Finding {
	tests := slices.DeleteFunc(slices.Clone(m.Conclusion.Broken), func(test string) bool { return !m.Conclusion.ByRelease(test) })
	return m.finding("Pin "+plain.List(m.pins(), 90), tests, nil, state.Origin{Source: m.pinSource(), Pins: true})
}

// PinFor returns the releases that an action is to keep out, and why. There are none if the last search blames others.
func (m Memory) PinFor(action state.Action) (releases []state.Release, why string) {
	if m.Conclusion == nil || action.Source != m.pinSource() {
		return nil, ""
	}
	for _, b := range m.Conclusion.Releases {
		why += fmt.Sprintf("%s: %s.\n\n", b.Claim(), b.Why)
	}
	return m.Conclusion.ToPin(), why + "Remove the pin once a release passes, or the code is adapted."
}
