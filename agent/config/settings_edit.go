package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const settingsHeader = `# What the model's tools may do. Among the rules that match a call, deny beats ask
# and ask beats allow; with none, default_mode decides. In a pattern, * is any run
# of characters. Try one with: ooda policy check Bash "git status"

[permissions]
default_mode = "ask" # or accept_edits, auto, allow, plan, deny
`

// sandboxedShell is for init alone: saving one rule must not allow every command.
const sandboxedShell = `# Any shell command may run while the sandbox is full, with no network and no forwarded
# port. Otherwise the rules below allow some. Destructive commands always ask.
sandboxed_shell = true
`

// readOnlyCommands are the patterns of the commands that a model reads a repository with.
var readOnlyCommands = []string{
	"cd *", "pwd", "ls", "ls *", "cat *", "head", "head *", "tail", "tail *", "wc *", "grep *", "rg *", "find *",
	"sed -n *", "sort", "sort *", "diff *", "echo *", "which *",
	"true", "uniq", "uniq *", "nl *", "cut *", "tr *", "printf *", "test *", "git branch", "git rev-parse *",
	"git status*", "git diff", "git diff *", "git log*", "git show*", "git grep *", "git blame *", "git ls-files*",
}

// InitialSettings returns settings in ask mode that allow edits and a sandboxed shell and, for
// a weaker sandbox, everyday read-only commands and the given shell patterns.
func InitialSettings(commands []string) string {
	return settingsHeader + sandboxedShell +
		ruleGroup("Edits, which stay inside a private checkout.", []Rule{{"FileEdit", "*", Allow}, {"FileWrite", "*", Allow}}) +
		ruleGroup("This project's test, build and format commands.", allowShell(commands)) +
		ruleGroup("Looking around.", allowShell(readOnlyCommands))
}

// ruleGroup writes some rules under a comment, or nothing if there are none.
func ruleGroup(comment string, rules []Rule) string {
	if len(rules) == 0 {
		return ""
	}
	return "\n# " + comment + "\n" + ruleTables(rules...)
}

func allowShell(patterns []string) (rules []Rule) {
	for _, pattern := range patterns {
		rule := Rule{Tool: "Bash", Pattern: pattern, Action: Allow}
		// An empty pattern would allow every command.
		if strings.TrimSpace(pattern) != "" && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func ruleTables(rules ...Rule) string {
	var tables strings.Builder
	for _, rule := range rules {
		keys, _ := toml.Marshal(rule) // a Rule is all text
		tables.WriteString("\n[[permissions.rules]]\n" + string(keys))
	}
	return tables.String()
}

// WithRule returns the content of dir's settings with a rule appended, unless they have it already.
// The rest stays as it is. It fails unless the result is valid.
func WithRule(dir string, content []byte, rule Rule) ([]byte, error) {
	path := SettingsPath(dir)
	return editText(path, content, settingsHeader, func(text string) (string, error) {
		settings, _, err := ParseSettings(dir, []byte(text))
		if err != nil || slices.ContainsFunc(settings.Permissions.Rules, rule.same) {
			return text, err
		}
		text = strings.TrimSuffix(text, "\n") + "\n" + ruleTables(rule)
		_, _, err = ParseSettings(dir, []byte(text))
		if fault, ok := errors.AsType[*Error](err); ok && fault.Key == "" {
			return "", &Error{File: path, Key: "permissions.rules", Problem: "cannot be added to when written inline: " +
				"add the rule by hand, or write each rule as a [[permissions.rules]] table"}
		}
		return text, err
	})
}

func (r Rule) same(other Rule) bool {
	return strings.EqualFold(r.Tool, other.Tool) && strings.TrimSpace(r.Pattern) == other.Pattern && r.Action == other.Action
}
