package console

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/ooda/ooda/agent/plain"
)

// diff is a patch, ready to be drawn.
type diff struct {
	Lines                 []diffLine
	Files, Added, Deleted int
	Clipped               bool // the patch has more than Lines
}

// diffLine has the kind file, hunk, add, del or none. Its number is in the new file, unless it is deleted.
type diffLine struct {
	Kind, Text string
	Number     int64
}

var lineKinds = map[gitdiff.LineOp]string{gitdiff.OpAdd: "add", gitdiff.OpDelete: "del"}

// readDiff reads up to limit bytes of a patch file, if that is still there. redact masks its secrets.
func readDiff(path string, limit int, redact func(string) string) (d diff) {
	patch, _ := os.ReadFile(path)
	files, _, damage := gitdiff.Parse(bytes.NewReader(patch))
	room := limit
	show := func(kind, text string, number int64) {
		if room -= len(text) + 1; room >= 0 {
			d.Lines = append(d.Lines, diffLine{kind, text, number})
		}
	}
	for _, file := range files {
		show("file", redact(cmp.Or(file.NewName, file.OldName)), 0)
		if summary := summarize(file); summary != "" {
			show("hunk", redact(summary), 0)
		}
		for _, hunk := range file.TextFragments {
			d.Added, d.Deleted = d.Added+int(hunk.LinesAdded), d.Deleted+int(hunk.LinesDeleted)
			if room < 0 {
				continue
			}
			show("hunk", redact(hunk.Header()), 0)
			var text strings.Builder
			for _, line := range hunk.Lines {
				text.WriteString(strings.TrimSuffix(line.Line, "\n") + "\n")
			}
			// A secret can span lines. More is redacted than is shown, so that none is cut in half.
			masked := strings.Split(redact(plain.Clip(text.String(), 2*limit)), "\n")
			before, after := hunk.OldPosition, hunk.NewPosition
			for i, line := range hunk.Lines[:min(len(hunk.Lines), len(masked))] {
				number := after
				if line.Op == gitdiff.OpDelete {
					number = before
				}
				show(lineKinds[line.Op], line.Op.String()+masked[i], number)
				if line.Old() {
					before++
				}
				if line.New() {
					after++
				}
			}
			d.Clipped = d.Clipped || len(masked) < len(hunk.Lines)
		}
	}
	d.Files, d.Clipped = len(files), d.Clipped || room < 0 || damage != nil
	return d
}

// ordinaryMode is git's for a file that is no program, link or submodule.
const ordinaryMode = 0o100644

// summarize says what a patch does to a file that its lines do not show.
func summarize(file *gitdiff.File) string {
	var facts []string
	if file.IsRename {
		facts = append(facts, "renamed from "+file.OldName)
	}
	switch {
	case file.IsDelete:
		facts = append(facts, "deleted")
	case file.IsNew && file.NewMode == ordinaryMode:
		facts = append(facts, "new file")
	case file.NewMode != 0:
		facts = append(facts, fmt.Sprintf("new mode %o", file.NewMode))
	}
	if file.IsBinary {
		facts = append(facts, "binary")
	}
	return strings.Join(facts, ", ")
}
