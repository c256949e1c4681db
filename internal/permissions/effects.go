package permissions

import (
	"path"
	"slices"
)

// Effects is how a script may change files, as far as its text tells.
type Effects struct {
	// Paths are the files and folders that it names in a redirect or to a common file command.
	Paths []string
	// Programs are the words of each other command that may write. What cannot be resolved has none.
	Programs [][]string
}

// quiet are commands that change the shell and no file.
var quiet = set(". source export set unset exit wait umask ulimit")

// EffectsOf reads a script.
func EffectsOf(src string) Effects {
	s := parse(src)
	e := Effects{Paths: s.writtenPaths()}
	if s.tooComplex || len(s.unresolved) > 0 {
		e.Programs = append(e.Programs, nil)
	}
	for _, c := range s.commands {
		names := len(written(c)) > 0 && c.name() != "go" && !slices.ContainsFunc(c.words, func(w word) bool { return !w.certain() })
		if c.passive || names || quiet[c.name()] || readOnly(c) && sideEffect(c) == "" {
			continue
		}
		var words []string
		for _, w := range c.words {
			words = append(words, w.text)
		}
		e.Programs = append(e.Programs, words)
	}
	return e
}

// writtenPaths lists the paths that a script is seen to write. A relative one is
// given from the root and from each folder that the script enters.
func (s *script) writtenPaths() (paths []string) {
	files, dir, dirs := slices.Clone(s.writes), ".", []string{"."}
	for _, c := range s.commands {
		files = append(files, written(c)...)
		if to := operands(c.args()); c.name() == "cd" && len(to) == 1 {
			dir = path.Join(dir, to[0])
			dirs = append(dirs, dir, to[0])
		}
	}
	for _, file := range files {
		for _, dir := range dirs {
			paths = append(paths, locate(dir, file))
		}
	}
	return slices.Compact(paths)
}
