package permissions

import (
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	switches string // flags that take no value
	valued   string // flags that take one
	operands int    // arguments before the command, such as timeout's duration
	elevates bool   // it needs a rule of its own
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"busybox": {},
	"command": {switches: "-p"},
	"doas":    {switches: "-n", valued: "-u", elevates: true},
	"env":     {switches: "- -i -0 -v --ignore-environment", valued: "-u -C --unset --chdir"},
	"exec":    {switches: "-c -l"},
	"ionice":  {switches: "-t", valued: "-c -n"},
	"nice":    {valued: "-n --adjustment"},
	"nohup":   {},
	"setsid":  {switches: "-c -f -w --fork --wait"},
	"stdbuf":  {valued: "-i -o -e --input --output --error"},
	"sudo":    {switches: "-E -H -n -S -k -b", valued: "-u -g --user --group", elevates: true},
	"time":    {switches: "-p -v -l --verbose", valued: "-f --format"},
	"timeout": {switches: "-v --foreground --preserve-status --verbose", valued: "-k -s --kill-after --signal", operands: 1},
	"xargs": {
		switches: "-0 -r -t -x --null --no-run-if-empty --verbose",
		valued:   "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
	},
}

func (s *script) unwrap(c command, w wrapper, in scope) bool {
	args := c.args()
	inner, ok := w.skip(args)
	if !ok {
		s.unknown(in, "it is unclear which command "+cite(c.String())+" runs")
		s.guess(args, in)
		return false
	}
	own := args[:len(args)-len(inner)]
	for len(inner) > 0 && strings.Contains(inner[0].stem(), "=") && (c.name() == "env" || w.elevates) {
		name, _, _ := strings.Cut(inner[0].text, "=")
		s.assign(name, inner[0].text, in)
		if inner[0].dynamic && !strings.HasPrefix(inner[0].source, name+`="`) {
			s.unknown(in, cite(inner[0].source)+" can expand into a command")
		}
		c.assigns, inner = append(slices.Clip(c.assigns), inner[0]), inner[1:]
	}
	if c.name() == "xargs" && len(inner) > 0 {
		inner = withInput(own, inner)
	}
	s.run(command{assigns: c.assigns, words: inner}, in)
	return len(inner) > 0 && !w.elevates
}

// skip returns what follows the wrapper's own arguments, unless it meets one that it does not know.
func (w wrapper) skip(args []word) ([]word, bool) {
	switches, valued := set(w.switches), set(w.valued)
	i := 0
	for done := false; !done && i < len(args) && strings.HasPrefix(args[i].text, "-"); i++ {
		arg := args[i].text
		name, _, _ := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			done = true
		case valued[arg]:
			i++
		case !switches[arg] && !valued[name] && !valued[arg[:min(2, len(arg))]]:
			return nil, false
		}
	}
	i = min(i+w.operands, len(args))
	return args[i:], !slices.ContainsFunc(args[:i], func(w word) bool { return !w.certain() })
}

// withInput marks where xargs puts what it reads: at its -I placeholder, or else at the end.
func withInput(flags, inner []word) []word {
	for i, arg := range flags {
		if mark, ok := strings.CutPrefix(arg.text, "-I"); ok {
			if mark == "" {
				mark = first(flags[i+1:])
			}
			return substitute(inner, mark, func(w *word) { w.dynamic = true })
		}
	}
	return append(slices.Clip(inner), fromInput)
}

func substitute(words []word, mark string, change func(*word)) []word {
	words = slices.Clone(words)
	for i := range words {
		if strings.Contains(words[i].text, mark) {
			words[i].text = strings.ReplaceAll(words[i].text, mark, "{}")
			change(&words[i])
		}
	}
	return words
}
