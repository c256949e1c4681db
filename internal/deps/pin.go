package deps

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// Hold returns what keeps packages at their versions for one setup: edits of the tree, and a file of
// constraints for pip. That serves any setup command, whichever files it takes its requirements from.
func Hold(tree fs.FS, held Versions) (_ Edits, constraints string, err error) {
	e := editor{tree, Edits{}}
	for _, p := range slices.Backward(held) { // npm takes the first override that fits, so the newest leads
		switch p.Installer {
		case byPip:
			constraints += p.requirement() + "\n"
		case byUV:
			err = e.constrainInUV(p)
		default:
			err = e.pin(p, nil)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return e.edits, constraints, nil
}

// Pin returns the edits by which a maintainer would keep out some releases. V is what was installed before them.
func (v Versions) Pin(tree fs.FS, releases []state.Release) (Edits, error) {
	e := editor{tree, Edits{}}
	for _, p := range v.Before(releases) {
		if err := e.pin(p, v); err != nil {
			return nil, fmt.Errorf("pin %s: %w", p.Name, err)
		}
	}
	return e.edits, nil
}

func (e editor) pin(p Installed, installed Versions) error {
	switch p.Installer {
	case byNPM:
		return e.pinInNPM(p)
	case byCargo:
		return e.pinInCargo(p)
	}
	return e.pinInPython(p, installed)
}
