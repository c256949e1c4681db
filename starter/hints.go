package starter

import (
	"cmp"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ooda/ooda/agent/state"
)

// self is how to call this program on this project from where the operator stands.
func (a *app) self() string {
	program := cmp.Or(a.program, "ooda")
	if a.dir == "." {
		return program
	}
	return program + " -C " + shellWord(a.dir)
}

func (a *app) howToAnswer(approval state.Approval) string {
	return fmt.Sprintf("Answer with `%s approve %s` or `%[1]s reject %[2]s`; `%[1]s show %[2]s` shows it first.", a.self(), approval.ID)
}

func shellWord(text string) string {
	if quoted, err := syntax.Quote(text, syntax.LangPOSIX); err == nil {
		return quoted
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" // Quote refuses what cannot be printed, such as a tab
}
