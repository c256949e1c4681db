package devcycle

import (
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/permissions"
)

// Allowed says what an author may do unasked, so that it spends no call on finding out. The
// permission check itself is asked, with calls that no rule is likely to name.
func Allowed(p config.Permissions, cfg config.Config, testCommand string) []string {
	fate := map[config.Action]string{config.Allow: "run at once", config.Ask: "wait for a person", config.Deny: "are refused"}
	check := func(tool, input string) config.Action { return permissions.Check(p, tool, input).Action }
	lines := []string{fmt.Sprintf("Edits %s.", fate[check("FileEdit", "any-file")])}

	var allowed, held []string
	for _, rule := range p.Rules {
		if rule.Action != config.Allow {
			held = append(held, strings.TrimSpace(rule.Tool+" "+rule.Pattern))
		} else if strings.EqualFold(rule.Tool, "Bash") {
			allowed = append(allowed, "`"+rule.Pattern+"`")
		}
	}
	switch commands := check("Bash", "any-program"); {
	case commands == config.Allow || check("Bash", "ls") != config.Allow && len(allowed) == 0:
		lines = append(lines, fmt.Sprintf("Commands %s.", fate[commands]))
	default:
		if check("Bash", "ls") == config.Allow {
			allowed = append(allowed, "those that only read")
		}
		lines = append(lines, fmt.Sprintf("Commands %s, but for %s.", fate[commands], plain.List(allowed, 400)))
		if testCommand != "" && check("Bash", testCommand) != config.Allow {
			lines = append(lines, "So leave running the tests to Finish.")
		}
	}
	if len(held) > 0 {
		lines = append(lines, fmt.Sprintf("Avoid these, which wait or are refused: %s.", plain.List(held, 300)))
	}
	if !cfg.Sandbox.Network && cfg.Sandbox.Mode != config.SandboxOff {
		lines = append(lines, "There is no network.")
	}
	protected := plain.List(append([]string{"CI's files", "dependencies"}, cfg.Safety.ProtectedPaths...), 200)
	return append(lines, fmt.Sprintf("A change needs a person's review if it has over %d files or %d lines, or touches any of: %s.",
		cfg.Safety.MaxFilesPerPR, cfg.Safety.MaxLinesPerPR, protected))
}
