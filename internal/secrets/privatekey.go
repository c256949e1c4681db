package secrets

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxKeyBytes = 16 << 10
	// maxHeaderLines may stand between a key's first line and its data.
	maxHeaderLines = 4
)

var (
	keyMarker = regexp.MustCompile(`-----(?i:(BEGIN|END)[ A-Z0-9_-]{0,100}PRIVATE KEY(?: BLOCK)?)-----`)
	// keyPiece is a line break, as it is or escaped, another escape, or a run of base64.
	keyPiece = regexp.MustCompile(`\n|\\+.|[A-Za-z0-9+/]+=*`)
)

// privateKeys returns the data of the private keys in text, line by line. One
// marker is enough, as `head`, `tail` or a diff may show no more. Code that only
// names the markers stays readable.
func privateKeys(text string) (spans []span) {
	markers := keyMarker.FindAllStringSubmatchIndex(text, -1)
	begins := func(i int) bool { return strings.EqualFold(text[markers[i][2]:markers[i][3]], "BEGIN") }
	for i, marker := range markers {
		switch {
		case begins(i):
			end, closed := min(len(text), marker[1]+maxKeyBytes), false
			if next := i + 1; next < len(markers) && markers[next][0] <= end {
				end, closed = markers[next][0], !begins(next)
			}
			spans = append(spans, keyData(text, span{marker[1], end}, closed, false)...)
		case i == 0 || !begins(i-1) || marker[0]-markers[i-1][1] > maxKeyBytes:
			start := max(0, marker[0]-maxKeyBytes)
			if i > 0 {
				start = max(start, markers[i-1][1])
			}
			spans = append(spans, keyData(text, span{start, marker[0]}, false, true)...)
		}
	}
	return spans
}

// keyData returns the base64 in a part of text. Unless the part is closed by
// both markers, the data must be near the one that it has.
func keyData(text string, part span, closed, backward bool) (spans []span) {
	lines := runsByLine(text, part)
	data, afterData := make([][]span, len(lines)), false
	for i, runs := range lines {
		data[i] = slices.DeleteFunc(slices.Clone(runs), func(run span) bool { return !looksRandom(text[run.start:run.end]) })
		long := len(data[i]) > 0
		// The last line of data is short. The END marker has the line after it, if not the same.
		ending := afterData && (closed || backward) && i >= len(lines)-3
		if !long && len(runs) > 0 && (ending || closed && isLine(text, runs[0])) {
			data[i] = runs[len(runs)-1:]
		}
		afterData = long
	}
	if backward {
		slices.Reverse(data)
	}
	misses := 0
	for _, runs := range data {
		if len(runs) > 0 {
			spans, misses = append(spans, runs...), 0
		} else if misses++; misses > maxHeaderLines && !closed {
			break
		}
	}
	return spans
}

func runsByLine(text string, part span) [][]span {
	lines := [][]span{nil}
	for _, at := range keyPiece.FindAllStringIndex(text[part.start:part.end], -1) {
		run := span{part.start + at[0], part.start + at[1]}
		switch piece := text[run.start:run.end]; {
		case piece == "\n" || strings.HasSuffix(piece, `\n`):
			if len(lines[len(lines)-1]) > 0 {
				lines = append(lines, nil)
			}
		case piece == "+" || piece[0] == '\\' || strings.HasSuffix(text[:run.start], "[["): // joins strings; escapes; is a mask
		default:
			if piece[0] == '+' && strings.HasSuffix(text[:run.start], "\n") { // a diff's sign
				run.start++
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], run)
		}
	}
	return lines
}

func looksRandom(run string) bool {
	return len(run) >= 40 || len(run) >= 20 && strings.ContainsAny(run, "0123456789")
}

// isLine reports whether run has a line to itself.
func isLine(text string, run span) bool {
	return strings.HasSuffix(text[:run.start], "\n") && strings.IndexAny(text[run.end:], "\r\n") == 0
}
