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
	for _, file := range s.writtenPaths() {
		if rule, ok := edits.find(coversPath(file), Deny, Ask); ok {
			v = Stricter(v, byRule(rule, file))
		}
	}
	return v
}

// writtenPaths lists the relative paths that a script is seen to write, from the root and from each folder that it enters.
func (s *script) writtenPaths() (paths []string) {
	files, dir, dirs := slices.Clone(s.writes), ".", []string{"."}
	for _, c := range s.commands {
		files = append(files, written(c)...)
		if to := operands(c.args()); c.name() == "cd" && len(to) == 1 {
			dir = path.Join(dir, to[0])
			dirs = append(dirs, dir, to[0])
		}
	}
	for _, file := range slices.DeleteFunc(files, path.IsAbs) {
		for _, dir := range dirs {
			paths = append(paths, path.Join(dir, file))
		}
	}
	return paths
}
