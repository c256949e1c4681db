package permissions

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// Agent is the tool that starts an outside agent. Its input is author.kind.
const Agent = "Agent"

// forAgent keeps a mode or a wildcard from allowing an agent, which could do all that the other rules forbid.
func (p policy) forAgent(all config.Permissions) policy {
	p.byNameOnly = slices.ContainsFunc(all.Rules, func(r config.Rule) bool { return r.Action != Allow })
	p.rules = slices.DeleteFunc(p.rules, func(r config.Rule) bool {
		return p.byNameOnly && r.Action == Allow && !strings.EqualFold(r.Tool, Agent)
	})
	return p
}
