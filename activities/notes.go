package activities

import (
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/testguard"
	"github.com/ooda/ooda/internal/store"
)

const (
	leftOutFile = "left-out.json"
	maxLeftOut  = 100 // names of each kind
	whyUnstaged = "git ignores it, or it belongs to a submodule, to setup or to ooda"
)

// leftOut names the files that the model's calls wrote and that were not saved.
type leftOut struct {
	Output   []string `json:"output,omitempty"`   // of its test runs and builds
	Unstaged []string `json:"unstaged,omitempty"` // that it named, and that no patch holds
}

func (s *stepEnv) addLeftOut(folder string, more leftOut) error {
	if len(more.Output)+len(more.Unstaged) == 0 {
		return nil
	}
	file := s.home.Path(folder, leftOutFile)
	all, _, _ := store.ReadJSON[leftOut](file) // one that is damaged is begun again
	union := func(a, b []string) []string {
		names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
		return names[:min(len(names), maxLeftOut)]
	}
	return store.WriteJSON(file, leftOut{union(all.Output, more.Output), union(all.Unstaged, more.Unstaged)})
}

// notes returns what a reader of a diff should know and cannot see in it. None of it needs a person.
func (s *stepEnv) notes(in StepInput, files []diff.File) (notes []string) {
	if c := in.Change; !c.Trusted && !c.Action.MendsTests && c.Action.Reverts == "" && testguard.AltersCodeAlone(files) {
		notes = append(notes, "It alters code and touches no test.")
	}
	left, _, _ := store.ReadJSON[leftOut](s.home.Path(in.folder(), leftOutFile)) // the transcript has it too
	say := func(format string, names []string) {
		names = slices.DeleteFunc(names, func(name string) bool {
			return slices.ContainsFunc(files, func(f diff.File) bool { return f.Path == name })
		})
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, plain.Line(plain.List(names, namesBytes), namesBytes)))
		}
	}
	say("Left out, as the output of tests or a build: %s.", left.Output)
	say("Written but left out, since "+whyUnstaged+": %s.", left.Unstaged)
	return notes
}
