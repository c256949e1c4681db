package permissions

import "strings"

// flag returns the first argument that sets one of the space-separated flags,
// or "". It finds -f inside -rf, and --force in --force=x and cut short to --forc.
func flag(args []word, flags string) string {
	for _, arg := range args {
		for _, name := range strings.Fields(flags) {
			if given, _, _ := strings.Cut(arg.text, "="); sets(given, name) {
				return given
			}
		}
	}
	return ""
}

func sets(given, name string) bool {
	switch {
	case strings.HasPrefix(name, "--"):
		return len(given) > 2 && strings.HasPrefix(name, given)
	case len(name) == 2:
		return strings.HasPrefix(given, "-") && !strings.HasPrefix(given, "--") && strings.Contains(given, name[1:])
	}
	return given == name || given == "-"+name
}

func hasFlag(args []word, flags string) bool { return flag(args, flags) != "" }

// values returns what the space-separated flags are set to, as -o FILE, -oFILE or --output=FILE.
func values(args []word, flags string) []string {
	var found []string
	for i, arg := range args {
		for _, name := range strings.Fields(flags) {
			switch rest, ok := strings.CutPrefix(arg.text, name); {
			case ok && rest != "":
				found = append(found, strings.TrimPrefix(rest, "="))
			case ok || sets(arg.text, name) && strings.HasSuffix(arg.text, name[1:]):
				found = append(found, first(args[i+1:]))
			}
		}
	}
	return found
}

// operands returns the arguments that are not flags.
func operands(args []word) []string {
	var texts []string
	for _, arg := range args {
		if !strings.HasPrefix(arg.text, "-") || arg.text == "-" {
			texts = append(texts, arg.text)
		}
	}
	return texts
}

// first returns the text of the first word, such as a subcommand, or "".
func first(args []word) string {
	if len(args) == 0 {
		return ""
	}
	return args[0].text
}

// set makes a lookup table of space-separated words.
func set(words string) map[string]bool {
	table := map[string]bool{}
	for _, word := range strings.Fields(words) {
		table[word] = true
	}
	return table
}
