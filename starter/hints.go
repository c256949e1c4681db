package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

// commandPrefix is how to call this program on this project from where the operator stands.
func (a *app) commandPrefix() string {
	program := cmp.Or(a.program, "ooda")
	if a.dir == "." {
		return program
	}
	return program + " -C " + plain.ShellQuote(a.dir)
}

func (a *app) howToAnswer(approval state.Approval) string {
	return fmt.Sprintf("Answer with `%s approve %s` or `%[1]s reject %[2]s`; `%[1]s show %[2]s` shows it first.", a.commandPrefix(), approval.ID)
}

// howToHalt gives the `touch` command that works for this project.
func (a *app) howToHalt(p *operator.Project) string {
	file := p.HaltFile().Prepare()
	if here, err := os.Getwd(); err == nil {
		if near, _ := filepath.Rel(here, file); filepath.IsLocal(near) {
			file = near
		}
	}
	return fmt.Sprintf("`%s halt`, or `touch %s`, stops it at once", a.commandPrefix(), plain.ShellQuote(file))
}
