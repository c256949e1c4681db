package devcycle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var (
	fileStart = regexp.MustCompile(`(?m)^diff --git `)
	// noise is what a patch holds for git alone.
	noise = regexp.MustCompile(`(?m)^index \w+\.\.\w+.*\n|^(literal|delta) \d+\n(\S+\n)*`)
)

// excerpt shows a patch in at most limit bytes: the smaller files whole, and the others by name.
// So a lock file or a generated one never pushes out the few lines that matter.
func excerpt(patch string, limit int) string {
	files := fileStart.Split(noise.ReplaceAllString(plain.Text(patch), ""), -1)[1:]
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	const namesBytes, lead = 160, "Too long to show: "
	room := limit - namesBytes
	var text string
	var left []string
	for _, file := range files {
		header, _, _ := strings.Cut(file, "\n")
		switch file = "diff --git " + file; {
		case len(text)+len(file) <= room:
			text += file
		case len(left) == 0 && room-len(text) >= 2*leastBytes:
			text += plain.Clip(file, room-len(text)-1) + "\n"
		default:
			left = append(left, header[strings.LastIndex(header, " b/")+len(" b/"):])
		}
	}
	if len(left) > 0 && room >= 0 {
		text += lead + plain.List(left, namesBytes-len(lead))
	}
	return text
}
