package testguard

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxExpanded bounds how many scripts and recipes Expand follows.
const maxExpanded = 100

var (
	// program captures what a command starts, by itself or through an interpreter.
	program = re(`(?m)(?:^|[;&|(!])\s*[@-]*(?:\w+=\S* +)*` +
		`(?:(?:(?:\S*/)?(?:(?:ba|z)?sh|python[\d.]*|node|tsx|ts-node|ruby|php|perl)|npx|env|exec|source|\.|\$\(\w+\)|\w+ (?:run|exec)) +(?:-[meux]+ +)*)*` +
		`["']?([^\s;&|()"']+)`)
	folderOption = re(`(?:\bcd|\s-C|--prefix|--dir|--cwd)[= ]["']?([^\s;&|()"']+)`)
	runsScripts  = re(`\b(npm|pnpm|yarn|bun|run-[sp])\b`)
	runsMake     = re(`\b(make|MAKE|just)\b`)
	shellScript  = re(`^#!.*\b(ba|z)?sh\b`)
)

// Expand returns commands, and the text of the package scripts, recipes and shell scripts
// that they start in turn. read gives a file of the repository, or "" if there is none.
func Expand(commands []string, read func(name string) string) []string {
	all := slices.Clone(commands)
	for i := 0; i < len(all) && len(all) < len(commands)+maxExpanded; i++ {
		for _, dir := range append(captures(folderOption, all[i]), ".") {
			for _, text := range startedBy(all[i], func(name string) string { return read(path.Join(dir, name)) }) {
				if dir = path.Clean(dir); dir != "." {
					text = "cd " + dir + "\n" + text
				}
				if text = strings.ReplaceAll(text, "\\\n", " "); !slices.Contains(all, text) {
					all = append(all, text)
				}
			}
		}
	}
	return all
}

func startedBy(command string, read func(name string) string) (texts []string) {
	words := commandWord.FindAllString(command, -1)
	if runsScripts.MatchString(command) {
		texts = namedScripts(read("package.json"), words)
	}
	if runsMake.MatchString(command) {
		for _, name := range []string{"GNUmakefile", "Makefile", "makefile", "justfile"} {
			if text := read(name); text != "" {
				texts = append(texts, variableLine.ReplaceAllString(makeSettings(text, words), ""))
			}
		}
	}
	for _, name := range captures(program, command) {
		if path.Ext(name) == ".sh" || path.Ext(name) == "" && strings.Contains(name, "/") {
			if text := read(name); shellScript.MatchString(text) || text != "" && path.Ext(name) == ".sh" {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// variableLine matches a variable in makeSettings' result, whose value may list sources.
var variableLine = re(`(?m)^([\w.-]+=){2}.*`)

// namedScripts returns the scripts of a package.json that words name, also by a pattern such as lint:*.
func namedScripts(text string, words []string) (scripts []string) {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(text), &manifest) // one that does not parse runs nothing
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		if slices.ContainsFunc(words, func(w string) bool {
			prefix, isPattern := strings.CutSuffix(w, ":*")
			return name == w || name == "pre"+w || name == "post"+w || isPattern && strings.HasPrefix(name, prefix+":")
		}) {
			scripts = append(scripts, manifest.Scripts[name])
		}
	}
	return scripts
}

// starts reports whether commands run a file, or the Go package that holds it.
func starts(commands, file string) bool {
	programs := captures(program, commands)
	return namedIn(programs, file) || path.Ext(file) == ".go" && slices.Contains(programs, "./"+path.Dir(file))
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}
