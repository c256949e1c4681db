package safety

import (
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

// HaltFile is where the halt file lives in a project's folder.
const HaltFile = "agent/safety/HALT"

// OwnFile returns the first path of a diff that no change may carry, or "": one
// of the agent's own files, even where git tracks it, or a file in the place of
// a folder that holds one. more adds paths and patterns, from the repository's root.
func OwnFile(files []diff.File, more ...string) string {
	own := slices.Concat([]string{"ooda.json", ".agent/settings.toml", HaltFile}, more)
	for _, f := range files {
		for _, name := range f.Names() {
			if slices.ContainsFunc(own, func(ours string) bool { return overlap(rooted(ours), rooted(name)) }) {
				return name
			}
		}
	}
	return ""
}

func rooted(name string) string { return strings.ToLower(path.Clean("/" + name)) }

func overlap(ours, name string) bool {
	matches, _ := path.Match(ours, name) // what is no pattern is still compared as a path
	return matches || strings.HasPrefix(name+"/", ours+"/") || strings.HasPrefix(ours, name+"/")
}
