package permissions

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script beyond these limits is refused rather than judged in part.
const (
	maxScriptBytes = 64 << 10
	maxCommands    = 500
	maxDepth       = 24
	maxJudgedBytes = 1 << 20 // nested text is judged once at each level
)

// script is everything that a shell command would do, flattened.
type script struct {
	commands   []command
	statements []string // as written, outermost first
	writes     []string // the files that it redirects into
	captures   []capture
	unresolved []string // why some of it cannot be known without running it
	doubts     []string // the same, for what it only may run
	tooComplex bool

	judgedBytes int
	dir         string // where the last cd went, if that is known to be absolute
}

// capture is a file that takes the output of some commands, by a redirect or through tee.
type capture struct{ commands, file string }

// scope is what a command inherits from those around it.
type scope struct {
	depth int
	stdin string
	piped string // the commands whose output it reads
	guess bool   // it may be mere text, so it can only restrict
	tail  bool   // it is the end of a launcher's arguments, whose shorter ends are read too
}

func parse(src string) *script {
	s := &script{tooComplex: len(src) > maxScriptBytes}
	s.read(src, scope{})
	return s
}

func (s *script) unknown(in scope, why string) {
	if in.guess {
		s.doubts = append(s.doubts, why)
	} else {
		s.unresolved = append(s.unresolved, why)
	}
}

// read adds what src does. The statements before a syntax error count, since a shell runs them.
func (s *script) read(src string, in scope) {
	if s.tooComplex {
		return
	}
	if strings.ContainsAny(src, "\r\x00") {
		s.unknown(in, "it holds a control character that shells read in different ways")
	}
	// Collected first: a here-document's body is attached only after the rest of its line.
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(src)) {
		if err == nil {
			stmts = append(stmts, stmt)
		} else if !in.guess {
			s.unknown(in, "it cannot be parsed as shell ("+cite(err.Error())+")")
		}
	}
	in.tail = false
	for _, stmt := range stmts {
		s.walk(src, stmt, in)
	}
}

// walk visits every node under root, so no substitution can hide in a corner of the grammar.
func (s *script) walk(src string, root syntax.Node, in scope) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if s.tooComplex {
			return false
		}
		switch node := node.(type) {
		case *syntax.Stmt:
			s.statement(src, node, in)
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				s.walk(src, node.X, in)
				s.walk(src, node.Y, scope{depth: in.depth, guess: in.guess, stdin: sourceOf(src, node.X), piped: sourceOf(src, node.X)})
				return false
			}
		case *syntax.Subshell:
			s.subshell(src, node.Stmts, in)
			return false
		case *syntax.CmdSubst:
			s.subshell(src, node.Stmts, in)
			return false
		case *syntax.Assign:
			if node.Name != nil {
				s.assign(node.Name.Value, sourceOf(src, node), in)
			}
		case *syntax.WordIter:
			s.assign(node.Name.Value, "", in)
		}
		if why := hiddenCode(node); why != "" {
			s.unknown(in, why)
		}
		return true
	})
}

func (s *script) subshell(src string, stmts []*syntax.Stmt, in scope) {
	dir := s.dir
	for _, stmt := range stmts {
		s.walk(src, stmt, in)
	}
	s.dir = dir
}

func (s *script) statement(src string, stmt *syntax.Stmt, in scope) {
	s.statements = append(s.statements, strings.TrimRight(sourceOf(src, stmt), "; "))
	s.tooComplex = len(s.statements) > 2*maxCommands
	for _, r := range stmt.Redirs {
		target := readWord(src, r.Word)
		switch {
		case r.Hdoc != nil:
			in.stdin = readWord(src, r.Hdoc).text
		case r.Op == syntax.WordHdoc:
			in.stdin = target.text
		case writesFile(r.Op, target) && !in.guess:
			s.writes = append(s.writes, locate(s.dir, target.text))
			if stmt.Cmd != nil {
				s.captures = append(s.captures, capture{in.piped + "\n" + sourceOf(src, stmt.Cmd), locate(s.dir, target.text)})
			}
		}
		if (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && stmt.Cmd != nil && stmt.Cmd.End().After(r.Pos()) {
			s.unknown(in, "the words after &> are a new command to some shells")
		}
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		s.call(src, cmd, in)
	case *syntax.DeclClause:
		words := []word{fixed(cmd.Variant.Value)}
		for _, arg := range cmd.Args {
			words = append(words, fixed(sourceOf(src, arg)))
		}
		s.commands = append(s.commands, command{words: words, passive: in.guess || len(words) > 1})
	}
}

func (s *script) call(src string, call *syntax.CallExpr, in scope) {
	var c command
	for _, assign := range call.Assigns {
		c.assigns = append(c.assigns, fixed(sourceOf(src, assign)))
	}
	for _, arg := range call.Args {
		c.words = append(c.words, readWord(src, arg))
	}
	if len(c.words) > 0 && c.name() == "tee" {
		for _, file := range written(c) {
			s.captures = append(s.captures, capture{in.piped, locate(s.dir, file)})
		}
	}
	s.run(c, in)
}

var (
	harmlessFiles = set("/dev/null /dev/stdout /dev/stderr")
	descriptor    = regexp.MustCompile(`^([0-9]+-?|-)$`)
)

func writesFile(op syntax.RedirOperator, target word) bool {
	reads := []syntax.RedirOperator{syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc}
	duplicates := op == syntax.DplOut && descriptor.MatchString(target.text)
	return !slices.Contains(reads, op) && !duplicates && !harmlessFiles[target.text]
}

// locate cleans a file name, and makes it absolute if the folder is known.
func locate(dir, name string) string {
	if path.IsAbs(name) || strings.IndexAny(name, "~$`") == 0 {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
