package testrun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// Explain shows why a run failed, in at most room bytes. The failures named in first share the
// room. The others follow whole while there is some left, and the rest are only named.
func (r Result) Explain(room int, first []string) string {
	const namesBytes = 300
	var lead, others Failures
	for _, f := range r.Failures {
		// One compile error fails every package that depends on it.
		repeats := func(other Failure) bool { return f.Kind == Build && other.Output == f.Output }
		switch {
		case f.Output == "" || slices.ContainsFunc(lead, repeats) || slices.ContainsFunc(others, repeats):
		case slices.Contains(first, f.Name):
			lead = append(lead, f)
		default:
			others = append(others, f)
		}
	}
	if len(lead) == 0 {
		lead, others = others, nil
	}
	if len(lead) == 0 {
		return plain.BothEnds(cmp.Or(r.Evidence, r.Cause), room)
	}

	room -= namesBytes
	for len(lead) > 1 && (len(lead) > maxShown || share(lead, room) < leastOutput) {
		lead = lead[:len(lead)-1]
	}
	var text strings.Builder
	var shown []string
	show := func(f Failure, limit int) {
		fmt.Fprintf(&text, "FAIL %s\n%s\n\n", f.Name, plain.BothEnds(f.Output, limit))
		shown = append(shown, f.Name)
	}
	for _, f := range lead {
		show(f, share(lead, room))
	}
	for _, f := range others {
		if len(shown) < maxShown && text.Len()+framing(f)+len(f.Output) <= room {
			show(f, room)
		}
	}
	rest := slices.Concat(
		names(r.Tests, func(t Test) bool { return t.fails() && slices.Contains(first, t.Name) }),
		names(r.Tests, func(t Test) bool { return t.fails() && !slices.Contains(first, t.Name) }))
	rest = slices.DeleteFunc(rest, func(name string) bool { return slices.Contains(shown, name) })
	if len(rest) > 0 {
		text.WriteString("Also failing: " + plain.List(rest, namesBytes-20))
	}
	return strings.TrimSpace(text.String())
}

// leastOutput is the least that is worth showing of a failure, with its traceback.
const leastOutput = 1200

func framing(f Failure) int { return len("FAIL \n\n\n") + len(f.Name) }

// share is the length to which outputs must be cut to fit room together. Short ones leave their part to the long.
func share(failures Failures, room int) int {
	left := room
	for _, f := range failures {
		left -= framing(f)
	}
	byLength := slices.SortedFunc(slices.Values(failures), func(a, b Failure) int { return len(a.Output) - len(b.Output) })
	for i, f := range byLength {
		if each := left / (len(failures) - i); len(f.Output) > each {
			return max(each, 0)
		}
		left -= len(f.Output)
	}
	return room
}
