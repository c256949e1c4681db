package permissions

import (
	"path"
	"slices"
	"strings"
)

var (
	shells = set("sh bash dash ash zsh ksh mksh")
	// launchers run some of their arguments, by conventions too many to parse.
	launchers = set("bunx caffeinate chronic chroot chrt entr fakeroot fish flock ltrace npx nsenter parallel runuser script " +
		"ssh strace su taskset unbuffer unshare uvx valgrind watch xvfb-run")
	launchVerbs = set("bundle:exec conda:run npm:exec pipenv:run pnpm:exec poetry:run uv:run yarn:exec " +
		"git:bisect git:rebase git:submodule")
	rebinders   = set("alias bind complete compgen enable fc hash let mapfile readarray shopt trap")
	declarers   = set("declare export getopts local read readonly typeset unset")
	findActions = set("-exec -execdir -ok -okdir")
)

// run adds c, and every command that c would run in turn.
func (s *script) run(c command, in scope) {
	in.depth++
	s.judgedBytes += len(join(c.assigns, asWritten)) + len(join(c.words, asWritten))
	if in.depth > maxDepth || len(s.commands) >= maxCommands || s.judgedBytes > maxJudgedBytes {
		s.tooComplex = true
	}
	if s.tooComplex || len(c.words) == 0 {
		return
	}
	if program := c.words[0]; program.dynamic || !in.guess && (program.glob || strings.ContainsAny(program.text, " \t\n")) {
		s.unknown(in, "the program "+cite(program.source)+" is known only when it runs")
	}
	c.stdin, c.dir = in.stdin, s.dir
	at := len(s.commands)
	s.commands = append(s.commands, c)
	transparent := s.lookInside(c, in)
	s.commands[at].passive = in.guess || transparent && c.installed()
}

// lookInside adds what c runs, and reports whether that is all that c does.
func (s *script) lookInside(c command, in scope) bool {
	name, args := c.name(), c.args()
	if w, ok := wrappers[name]; ok && !looksUp(c) {
		return s.unwrap(c, w, in)
	}
	switch {
	case shells[name]:
		return s.shell(args, in)
	case name == "eval":
		s.unknown(in, "eval runs text as code")
		s.read(join(args, unquoted), in)
	case (name == "source" || name == ".") && len(args) > 0 && !in.tail:
		s.scriptFile(args, in)
	case name == "find":
		s.findActions(args, in)
	case name == "cd" || name == "pushd" || name == "popd":
		s.changeDir(operands(args))
	case declarers[name]:
		s.declare(args, in)
		return name == "read"
	case rebinders[name]:
		s.unknown(in, name+" can change what other commands run")
		s.guess(args, in)
	case launchers[name] || launchVerbs[name+":"+first(args)]:
		s.guess(args, in)
	case name == "git" && hasFlag(c.words[1:len(c.words)-len(args)], "-c --config-env"):
		s.unknown(in, "git -c can make git run any program")
	}
	return false
}

// looksUp reports whether c is `command -v`, which runs nothing.
func looksUp(c command) bool {
	return c.name() == "command" && strings.EqualFold(first(c.args()), "-v")
}

func (s *script) findActions(args []word, in scope) {
	for i := 0; i < len(args); i++ {
		if !findActions[args[i].text] {
			continue
		}
		start := i + 1
		for i = start; i < len(args) && args[i].text != ";" && (args[i].text != "+" || args[i-1].text != "{}"); {
			i++
		}
		s.run(command{words: substitute(args[start:i], "{}", func(w *word) { w.glob = true })}, in)
	}
}

// shell adds the script of `sh -c`, and reports whether that is all that the shell runs.
func (s *script) shell(args []word, in scope) bool {
	i := 0
	for ; i < len(args) && strings.IndexAny(args[i].text, "-+") == 0; i++ {
		if arg := args[i].text; !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, "oO") || arg == "--rcfile" || arg == "--init-file" {
			i++
		}
	}
	flags, rest := args[:min(i, len(args))], args[min(i, len(args)):]
	switch {
	case slices.ContainsFunc(flags, isDynamic) || hasFlag(flags, "-i -O --rcfile --init-file"):
		s.unknown(in, "the shell's flags can change what it runs")
		s.guess(args, in)
	case hasFlag(flags, "-c") && len(rest) > 0:
		if !rest[0].certain() {
			s.unknown(in, "the shell's script is known only when it runs")
		}
		dir := s.dir
		s.read(rest[0].text, in)
		s.dir = dir
		return true
	case hasFlag(flags, "-s"):
		s.scriptFile(nil, in)
	case !hasFlag(flags, "--version"):
		s.scriptFile(rest, in)
	}
	return false
}

// scriptFile notes a shell that takes its script from anything but an ordinary file.
func (s *script) scriptFile(args []word, in scope) {
	if len(args) > 0 && args[0].certain() && !under(locate(s.dir, args[0].text), "/dev", "/proc") {
		return
	}
	s.unknown(in, "a shell reads its script from its input")
	s.read(in.stdin, scope{depth: in.depth, guess: true})
}

// guess adds each tail of the first arguments as a command, and each phrase as a script.
func (s *script) guess(args []word, in scope) {
	const reach = 24
	if in.tail {
		return
	}
	in.guess, in.tail = true, true
	for i, arg := range args {
		if strings.ContainsAny(arg.text, " \t\n") {
			s.read(arg.text, in)
		} else if i < reach && !strings.HasPrefix(arg.text, "-") {
			s.run(command{words: args[i:]}, in)
		}
	}
}

func (s *script) declare(args []word, in scope) {
	for _, arg := range operands(args) {
		name, _, _ := strings.Cut(arg, "=")
		s.assign(name, arg, in)
	}
}

func (s *script) changeDir(args []string) {
	dir := ""
	if len(args) == 1 && args[0] != "-" {
		dir = locate(s.dir, args[0])
	}
	if !path.IsAbs(dir) {
		dir = ""
	}
	s.dir = dir
}
