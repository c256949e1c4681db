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
	for _, file := range slices.DeleteFunc(s.writtenPaths(), path.IsAbs) {
		v = Stricter(v, EditRestriction(p, file))
	}
	return v
}

// EditRestriction returns the answer of a deny or an ask rule on editing a file, or no verdict.
func EditRestriction(p config.Permissions, file string) Verdict {
	edits := policy{rules: slices.Concat(policyFor(p, "FileEdit").rules, policyFor(p, "FileWrite").rules)}
	if rule, ok := edits.find(coversPath(file), Deny, Ask); ok {
		return byRule(rule, file)
	}
	return Verdict{}
}
