package permissions

import (
	"path"
	"slices"
)

// Effects is how a script may change files, as far as its text tells.
type Effects struct {
	// Paths are the files and folders that it names in a redirect or to a common file command.
	Paths []string
	// Outputs are those of Paths that take what one of Programs prints.
	Outputs []string
	// Removed are those that it names only to delete them.
	Removed []string
	// Programs are the words of each other command that may write. What cannot be resolved has none.
	Programs [][]string
}

// quiet are commands that change the shell and no file.
var quiet = set(". source export set unset exit wait umask ulimit")

// quietGit are the verbs that change no file in the end: a stash has to be popped by the script that made it.
var quietGit = set("add stash")

var (
	removers  = set("find rm rmdir unlink")
	compilers = set("cc gcc go")
)

// EffectsOf reads a script.
func EffectsOf(src string) Effects {
	s := parse(src)
	var removes, outputs []string
	writes := slices.Clone(s.writes)
	for _, c := range s.commands {
		switch {
		case removers[c.name()]:
			removes = append(removes, written(c)...)
		case !compilers[c.name()] && c.name() != "mkdir": // what a build leaves, there or in a new folder, is its output
			writes = append(writes, written(c)...)
		}
	}
	for _, c := range s.captures {
		if len(parse(c.commands).programs()) > 0 {
			outputs = append(outputs, c.file)
		}
	}
	return Effects{Paths: s.locateAll(writes), Outputs: s.locateAll(outputs), Removed: s.locateAll(removes), Programs: s.programs()}
}

func (s *script) programs() (programs [][]string) {
	if s.tooComplex || len(s.unresolved) > 0 {
		programs = append(programs, nil)
	}
	for _, c := range s.commands {
		names := len(written(c)) > 0 && !compilers[c.name()] && !slices.ContainsFunc(c.words, func(w word) bool { return !w.certain() })
		if c.passive || names || quiet[c.name()] || c.name() == "git" && quietGit[first(c.args())] || readOnly(c) && sideEffect(c) == "" {
			continue
		}
		var words []string
		for _, w := range c.words {
			words = append(words, w.text)
		}
		programs = append(programs, words)
	}
	return programs
}

// writtenPaths lists the paths that a script is seen to write or to delete.
func (s *script) writtenPaths() []string {
	files := slices.Clone(s.writes)
	for _, c := range s.commands {
		files = append(files, written(c)...)
	}
	return s.locateAll(files)
}

// locateAll gives each relative path from the root and from each folder that the script enters.
func (s *script) locateAll(files []string) (paths []string) {
	dir, dirs := ".", []string{"."}
	for _, c := range s.commands {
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
