package activities

import (
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
)

// askForSetup returns the question that must be answered before setup, which
// has the network, sees a model's edit of a manifest. A manifest can run any
// file, so the answer holds for the whole patch and for no other.
func (s *stepEnv) askForSetup(c state.Change, d draft) (state.Approval, error) {
	var names []string
	for _, f := range d.files {
		if slices.ContainsFunc(f.Names(), safety.IsManifest) {
			names = append(names, f.Path)
		}
	}
	if !d.changesSetup() || c.Trusted || isUpdate(c) || d.suites.Setup == "" { // an update is set up without the network
		return state.Approval{}, nil
	}
	if len(names) == 0 {
		names = []string{"the tests, which now need `" + plain.Line(d.suites.Setup, reasonBytes/4) + "`"}
	}
	question, err := s.setupQuestion(c, d, names)
	if err != nil || c.Allowed(question.ID) {
		return state.Approval{}, err
	}
	return question, nil
}

// setupQuestion has one id for a patch, whichever of its files it names.
func (s *stepEnv) setupQuestion(c state.Change, d draft, names []string) (state.Approval, error) {
	thing, err := s.saltedID(c.ID, d.Patch)
	question := "Run setup, with the network, on the model's edit of %s?"
	if isUpdate(c) && c.Trusted {
		question = "Run setup, and with it the new versions' install scripts, with the network, on the update of %s?"
	}
	return engine.Ask(c.ID, state.ApproveSetup, thing, fmt.Sprintf(question, plain.List(names, namesBytes))), err
}
