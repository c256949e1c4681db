package permissions

import (
	"path"
	"slices"

	"github.com/ooda/ooda/agent/config"
)

// judgeSandboxed answers for a script that can affect only its checkout: as allow mode
// does, but the files that it is seen to write are held to the rules that restrict edits.
func judgeSandboxed(p config.Permissions, input string) Verdict {
	s, pol := parse(input), policyFor(p, "Bash")
	pol.mode = config.ModeAllow
	v := pol.judgeScript(s)
	if v.Action == Allow {
		v = verdict(Allow, "sandboxed_shell allows it, since the sandbox lets nothing out")
	}
	edits := policy{rules: slices.Concat(policyFor(p, "FileEdit").rules, policyFor(p, "FileWrite").rules)}
	for _, file := range slices.DeleteFunc(s.writtenPaths(), path.IsAbs) {
		if rule, ok := edits.find(coversPath(file), Deny, Ask); ok {
			v = Stricter(v, byRule(rule, file))
		}
	}
	return v
}
