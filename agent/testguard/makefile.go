package testguard

import (
	"slices"
	"strings"
)

var (
	makeVariable = re(`^([\w.-]+)\s*[:?+!]*=`)
	makeRule     = re(`^([^\s:=#][^:=#]*):(?:[^=]|$)`)
	// makeGlobal matches lines that reach every recipe without being named there.
	makeGlobal = re(`^(?:\.[A-Z_]+|SHELL|MAKE\w*|PATH|GOFLAGS|export|override|define|set|-?include|import)\b|^[^:=]*[%$][^:=]*:`)
)

// makeSettings takes from a Makefile or a justfile the test targets, all that
// they use, and whatever is neither a rule nor a variable.
func makeSettings(text string, words []string) string {
	const global = "" // the name under which the rest is kept
	definitions := map[string]string{}
	roots := append(slices.Clone(words), global)
	owners, first := []string{global}, true
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		trimmed := strings.TrimSpace(line)
		variable, rule := makeVariable.FindStringSubmatch(line), makeRule.FindStringSubmatch(line)
		switch {
		case trimmed == "", trimmed[0] == '#', strings.HasPrefix(line, ".PHONY"):
			continue
		case line[0] == '\t', line[0] == ' ':
		case makeGlobal.MatchString(line), variable == nil && rule == nil:
			owners = []string{global}
		case variable != nil:
			owners = variable[1:]
		default:
			owners = strings.Fields(rule[1])
			if first && len(words) > 0 && words[len(words)-1] == "make" { // the default goal is the test
				roots = append(roots, owners...)
			}
			first = false
		}
		for _, owner := range owners {
			definitions[owner] += trimmed + "\n"
		}
	}
	return reachedFromTests(definitions, roots)
}
