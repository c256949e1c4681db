package permissions

import (
	"regexp"
	"slices"
	"strings"
)

var (
	readers = set(": [ awk base64 basename cat cd cksum cmp column comm cut date df diff dirname du echo egrep expr false fd fgrep " +
		"file find fold gawk grep head hexdump id jq ls mawk md5sum nl nproc od paste popd printf pushd pwd readlink realpath rev rg sed seq " +
		"sha1sum sha256sum shasum sleep sort stat strings tac tail test tr tree true type uname uniq wc which whoami xxd")
	readingVerbs = set("git:blame git:cat-file git:check-ignore git:describe git:diff git:diff-tree git:for-each-ref git:grep git:log " +
		"git:ls-files git:ls-tree git:merge-base git:rev-list git:rev-parse git:shortlog git:show git:show-ref git:status git:version " +
		"git:--version go:doc go:env go:list go:version")
	listingVerbs = set("git:branch git:remote git:tag")
	listingFlags = set("-a -l -r -v -vv --all --list --show-current --verbose")
)

// readOnly reports whether c is a known reader. Its flags are for sideEffect to judge.
func readOnly(c command) bool {
	args := c.args()
	verb := c.name() + ":" + first(args)
	lists := listingVerbs[verb] && !slices.ContainsFunc(args[1:], func(w word) bool { return !listingFlags[w.text] })
	return c.installed() && (readers[c.name()] || readingVerbs[verb] || lists || looksUp(c))
}

// effectFlags are the flags by which a reader writes files or runs other programs.
var effectFlags = map[string]string{
	"awk":    awkEffects,
	"base64": "-o",
	"date":   "--set",
	"fd":     "-x -X --exec --exec-batch",
	"file":   "-C --compile",
	"find":   "-delete -fls -fprint -fprint0 -fprintf",
	"gawk":   awkEffects,
	"mawk":   awkEffects,
	"rg":     "--pre --hostname-bin",
	"sed":    "-i -I -f --in-place --file",
	"sort":   "-o --output --compress-program",
	"tree":   "-o -R",
}

const awkEffects = "-f -i -l -E -o -p -d -D -W --file --include --load --exec --pretty-print --profile --dump-variables --debug"

// sideEffect returns the argument that makes a reader write or run something, or "".
func sideEffect(c command) string {
	name, args := c.name(), c.args()
	flags, sensitive := effectFlags[name]
	if name == "git" && readingVerbs["git:"+first(args)] {
		flags, sensitive = "--output --ext-diff --exec-path", true
		if first(args) == "grep" {
			flags += " -O --open-files-in-pager"
		}
		args = c.words[1:]
	}
	if found := flag(args, flags); found != "" {
		return found
	}
	if i := slices.IndexFunc(args, mayBecomeFlag); sensitive && i >= 0 {
		return args[i].source
	}
	switch name {
	case "awk", "gawk", "mawk":
		return awkEffect(args)
	case "sed":
		return sedEffect(args)
	case "uniq", "xxd":
		return outputOperand(args)
	case "go":
		return goEffect(args)
	case "printf":
		return flag(args[:min(1, len(args))], "-v")
	case "test", "[":
		return flag(args, "-v -R")
	}
	return ""
}

// mayBecomeFlag is false for a word such as "src/$name": its quotes keep it whole, and its start is fixed.
func mayBecomeFlag(w word) bool {
	whole := strings.HasPrefix(w.source, `"`) && strings.Count(w.source, `"`) == 2 &&
		strings.HasSuffix(w.source, `"`) && !strings.Contains(w.source, "@")
	return w.dynamic && (!whole || w.stem() == "" || w.text[0] == '-')
}

func goEffect(args []word) string {
	if first(args) == "env" {
		return flag(args, "-w -u")
	}
	return flag(args, "-exec -toolexec -vettool")
}

// outputOperand returns the second file of a program that writes to it.
func outputOperand(args []word) string {
	files := slices.DeleteFunc(operands(args), func(arg string) bool { return strings.Trim(arg, "0123456789") == "" })
	if len(files) > 1 {
		return files[1]
	}
	return ""
}

// An awk program reaches outside by system, a pipe, a load, or a print with a redirection.
var awkOutside = regexp.MustCompile(`(?s)system|@|(^|[^|])\|($|[^|])|print.*>`)

func awkEffect(args []word) string {
	for i, arg := range args {
		separator := strings.HasPrefix(arg.text, "-F") || i > 0 && args[i-1].text == "-F"
		if arg.dynamic || !separator && awkOutside.MatchString(arg.text) {
			return arg.text
		}
	}
	return ""
}

// harmlessSed matches scripts made only of commands that print, delete or
// substitute in the stream. Whatever else it is might be w, W or e.
var harmlessSed = func() *regexp.Regexp {
	field := func(end string) string { return `(?:[^\\\n\[` + end + `]|\\.|\[[^\]\n\\` + end + `]+\])*` + end }
	var substitutions []string
	for _, end := range []string{`/`, `\|`, `#`, `,`, `@`, `:`} {
		substitutions = append(substitutions, `s`+end+field(end)+field(end)+`[gpiI0-9]*`)
	}
	address := `(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/` + field(`/`) + `I?)`
	verb := `(?:[pPdDqQnNlgGhHx=]|` + strings.Join(substitutions, "|") + `)\s*(?:[;\n}]|$)`
	return regexp.MustCompile(`^(?:[\s;}]|(?:` + address + `(?:,` + address + `)?)? *!? *(?:\{|` + verb + `))*$`)
}()

func sedEffect(args []word) string {
	var scripts []word
	for i, arg := range args {
		if !hasFlag(args[i:i+1], "-e --expression -l --line-length") {
			continue
		}
		if arg.text != "-e" && arg.text != "-ne" && arg.text != "--expression" || i+1 == len(args) {
			return arg.text // joined to its value, so the script cannot be told from the files
		}
		scripts = append(scripts, args[i+1])
	}
	if i := slices.IndexFunc(args, func(w word) bool { return !strings.HasPrefix(w.text, "-") }); i >= 0 {
		scripts = append(scripts, args[i])
	}
	for _, script := range scripts {
		if !script.certain() || !harmlessSed.MatchString(script.text) {
			return script.text
		}
	}
	return ""
}
