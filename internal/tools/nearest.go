package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ooda/ooda/agent/plain"
)

// Edit distance is quadratic, so the search is bounded in each direction.
const (
	comparedFileLines = 20_000
	comparedOldLines  = 4
	comparedLineBytes = 100
	shownLines        = 40
	minLikeness       = 0.4
)

// nearest tells the model which lines it probably meant by an old_string that matched nothing.
func nearest(lines []string, old string) string {
	wanted := strings.Split(strings.Trim(withEndings(old, "\n"), "\n"), "\n")
	have, want := squeeze(lines), squeeze(wanted)
	at, why := indexOfLines(have, want), "Only the white space differs"
	if at < 0 {
		at, why = mostAlike(have, want), "The nearest match is"
	}
	if at < 0 {
		return "Nothing in it is similar; read the file again."
	}
	var shown []string
	for _, line := range lines[at:min(len(lines), at+len(wanted), at+shownLines)] {
		shown = append(shown, plain.Clip(line, maxMatchBytes))
	}
	return fmt.Sprintf("%s at line %d; copy it exactly:\n%s", why, at+1, strings.Join(shown, "\n"))
}

func squeeze(lines []string) []string {
	squeezed := make([]string, min(len(lines), comparedFileLines))
	for i := range squeezed {
		squeezed[i] = strings.Join(strings.Fields(lines[i]), "")
	}
	return squeezed
}

func indexOfLines(have, want []string) int {
	for at := 0; at+len(want) <= len(have); at++ {
		if slices.Equal(have[at:at+len(want)], want) {
			return at
		}
	}
	return -1
}

// mostAlike returns where in have the longest lines of want fit best, or -1.
func mostAlike(have, want []string) int {
	telling := make([]int, len(want))
	for i := range telling {
		telling[i] = i
	}
	slices.SortStableFunc(telling, func(a, b int) int { return cmp.Compare(len(want[b]), len(want[a])) })
	telling = telling[:min(len(telling), comparedOldLines)]

	best, bestScore := -1, minLikeness*float64(len(telling))
	for at := range have {
		score := 0.0
		for _, i := range telling {
			if at+i < len(have) {
				score += likeness(have[at+i], want[i])
			}
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}

// likeness runs from 0 to 1. It is lenient where part, as old_string often is, is only a piece of the line.
func likeness(line, part string) float64 {
	line, part = line[:min(len(line), comparedLineBytes)], part[:min(len(part), comparedLineBytes)]
	distance := float64(levenshtein.ComputeDistance(line, part))
	surplus := 0.9 * float64(max(0, len(line)-len(part)))
	return 1 - (distance-surplus)/(float64(max(len(line), len(part), 1))-surplus)
}
