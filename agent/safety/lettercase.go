package safety

import (
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

// caseClashes returns the files and folders that a change adds whose path
// differs from another's only in letter case. macOS and Windows take the two for one.
func caseClashes(basePaths []string, files []diff.File) (clashes []string) {
	exists, folded := map[string]bool{}, map[string]bool{}
	take := func(file string) (clash string) {
		for i, r := range file + "/" { // its folders from the top down, and then the file
			name := file[:i]
			if r != '/' || exists[name] {
				continue
			}
			key := strings.ToLower(strings.ToUpper(name))
			if folded[key] && clash == "" {
				clash = name
			}
			exists[name], folded[key] = true, true
		}
		return clash
	}
	for _, file := range basePaths {
		take(file)
	}
	for _, f := range files {
		if !f.AddsPath() {
			continue
		}
		if clash := take(f.Path); clash != "" {
			clashes = append(clashes, clash)
		}
	}
	return clashes
}
