package permissions

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// codeChoosingVariable matches the variables that choose which code a harmless-looking command runs.
var codeChoosingVariable = regexp.MustCompile(`^(PATH|CDPATH|HOME|IFS|ENV|SHELL|SHELLOPTS|PS4|PROMPT_COMMAND|ZDOTDIR|XDG_CONFIG_HOME|` +
	`PAGER|EDITOR|VISUAL|LESSOPEN|RIPGREP_CONFIG_PATH|GCONV_PATH|(BASH|LD_|DYLD_|GIT_).*)$`)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	noPager    = set("PAGER= PAGER=cat GIT_PAGER= GIT_PAGER=cat")
)

func (s *script) assign(name, assignment string, in scope) {
	goTool := name == "GOFLAGS" && (strings.Contains(assignment, "exec") || strings.Contains(assignment, "vettool"))
	if goTool || !identifier.MatchString(name) || codeChoosingVariable.MatchString(name) && !noPager[assignment] {
		s.unknown(in, "it sets "+cite(name)+" and so can change what a command runs")
	}
}

// hiddenCode says why a piece of syntax can run code that the script does not show, or returns "".
func hiddenCode(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		return "it defines a function"
	case *syntax.SglQuoted:
		if node.Dollar && strings.Contains(node.Value, `\'`) {
			return "it holds quotes that shells read in different ways"
		}
	case *syntax.ExtGlob:
		if strings.ContainsAny(node.Pattern.Value, "$`<>") {
			return "it holds an expansion inside a file pattern"
		}
	case *syntax.DeclClause:
		if slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool { return a.Name == nil }) {
			return "it declares variables with flags or computed names"
		}
	default:
		if evaluatesValue(node) {
			return "it evaluates a variable's value as code"
		}
	}
	return ""
}

// evaluatesValue finds where Bash evaluates a variable's value as code: in arithmetic, subscripts and indirection.
func evaluatesValue(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.LetClause, *syntax.CStyleLoop, *syntax.ArithmCmd:
		return true
	case *syntax.ArithmExp:
		return !constant(node.X)
	case *syntax.Assign:
		return !constant(node.Index)
	case *syntax.ArrayElem:
		return !constant(node.Index)
	case *syntax.UnaryTest:
		return node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar
	case *syntax.BinaryTest:
		numeric := []syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}
		return slices.Contains(numeric, node.Op) && !constant(node)
	case *syntax.ParamExp:
		sliced := node.Slice != nil && (!constant(node.Slice.Offset) || !constant(node.Slice.Length))
		return node.Excl || sliced || !constant(node.Index) || node.Exp != nil && node.Exp.Op == syntax.OtherParamOps
	}
	return false
}

// constant reports whether an expression holds only numbers, such as 2*3 or $?.
func constant(expr syntax.Node) bool {
	numbers := true
	if expr != nil {
		syntax.Walk(expr, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Lit:
				numbers = numbers && strings.Trim(node.Value, "0123456789-?#@*") == ""
			case *syntax.ParamExp:
				numbers = numbers && node.Short && (node.Param.Value == "?" || node.Param.Value == "#")
			case *syntax.SglQuoted, *syntax.CmdSubst:
				numbers = false
			}
			return numbers
		})
	}
	return numbers
}
