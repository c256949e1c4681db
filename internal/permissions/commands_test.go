package permissions

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

func rules(tool string, action config.Action, patterns ...string) []config.Rule {
	var out []config.Rule
	for _, pattern := range patterns {
		out = append(out, config.Rule{Tool: tool, Pattern: pattern, Action: action})
	}
	return out
}

func settings(mode config.Mode, groups ...[]config.Rule) config.Permissions {
	p := config.Permissions{DefaultMode: mode}
	for _, group := range groups {
		p.Rules = append(p.Rules, group...)
	}
	return p
}

var tableSettings = settings(config.ModeAuto,
	rules("Bash", Allow, "go test *", "go vet *", "go build *", "gofmt *", "pytest *", "uv run pytest *", "npm test *",
		"cargo test *", "make test", "./gradlew test", "find *", "sed *", "sort *", "rg --pretty *", "timeout *"),
	rules("Bash", Ask, "cargo test --release *"),
	rules("Bash", Deny, "git push*", "git clean*", "wget * | sh"),
)

// table maps each section of the testdata to its commands.
func table(t testing.TB) map[string][]string {
	data, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	sections, section := map[string][]string{}, ""
	for _, line := range strings.Split(string(data), "\n") {
		switch line {
		case "[allow]", "[ask]", "[warn]", "[deny]":
			section = strings.Trim(line, "[]")
		default:
			if line != "" && line[0] != '#' {
				sections[section] = append(sections[section], strings.ReplaceAll(line, "⏎", "\n"))
			}
		}
	}
	return sections
}

func TestCommandTable(t *testing.T) {
	sections := table(t)
	require.GreaterOrEqual(t, len(sections["allow"]), 100)
	for section, commands := range sections {
		for _, command := range commands {
			v := Check(tableSettings, "Bash", command)
			got := string(v.Action)
			if v.Action == Ask && v.Warning != "" {
				got = "warn"
			}
			assert.Equal(t, section, got, "%s\n%s", command, v.Reason)
		}
	}
}

func TestDestructiveCommandsAskWhateverAllowsThem(t *testing.T) {
	p := settings(config.ModeAllow, rules("*", Allow, "*"))
	forced := []string{"git clean -fdx", "git push -f", "git push --force-with-lease", "git push origin +main", "git push origin :main"}
	for _, command := range append(table(t)["warn"], forced...) {
		v := Check(p, "Bash", command)
		assert.Equal(t, Ask, v.Action, command)
		assert.NotEmpty(t, v.Warning, command)
		assert.Empty(t, RulesFor(p, "Bash", command), command)
	}
	assert.Equal(t, Deny, Check(p, "Bash", "echo x > /etc/hosts").Action)
}

func TestAllowModeBlocksNothingOrdinary(t *testing.T) {
	ordinary := []string{
		"rm -r build", "rm -f a.txt", "git clean -n", "git push origin main", "git reset HEAD~1", "cp /etc/hosts .",
		"echo x > etc/hosts", "echo x > /tmp/x", "(cd /usr && ls); echo x > out", "dd if=/dev/zero of=blank count=1",
		"psql -c 'select 1'", "sed -i s/a/b/ main.go", "eval ls", "ln -s /usr/bin/python3 python", "touch /etcetera",
	}
	for _, command := range append(table(t)["allow"], ordinary...) {
		v := Check(settings(config.ModeAllow), "Bash", command)
		assert.Equal(t, Allow, v.Action, "%s\n%s", command, v.Reason)
	}
}

func TestNoPatternAllowsWhatCannotBeResolved(t *testing.T) {
	for _, command := range []string{"eval ls", "$CMD", "echo 'x", "ls > x", "echo a\r#; python3 s.py", `echo $'\' ; python3 s.py ; #'`} {
		p := settings(config.ModeAsk, rules("Bash", Allow, "*", "", command))
		assert.Equal(t, Ask, Check(p, "Bash", command).Action, command)
	}
}

func TestAllowModeAsksWhenADeniedCommandCouldBeHidden(t *testing.T) {
	p := settings(config.ModeAllow, rules("Bash", Deny, "git push*"))
	for _, command := range []string{
		"G=git; $G push", "git $V", "git p$V", "git -C $D status", "git --no-pager $V", "echo git push | sh",
		"echo push | xargs -I% git %", "git -c alias.p=push p", "echo git push | xargs env", "echo git push | xargs timeout 5",
		"echo git push | xargs sh -c", "find . -name push -exec sh -c 'git {}' ';'",
	} {
		assert.NotEqual(t, Allow, Check(p, "Bash", command).Action, command)
	}
	for _, command := range []string{"git log $REF", "echo $X > out.txt", "ls *.go"} {
		assert.Equal(t, Allow, Check(p, "Bash", command).Action, command)
	}
}

func TestARuleCanNameASideEffect(t *testing.T) {
	for pattern, want := range map[string]config.Action{"sed *": Ask, "sed -i *": Allow, "sed -i*": Allow, "*": Allow} {
		p := settings(config.ModeAsk, rules("Bash", Allow, pattern))
		assert.Equal(t, want, Check(p, "Bash", "sed -i s/a/b/ x").Action, pattern)
	}
}

func TestOversizedCommandsAreRefused(t *testing.T) {
	for _, command := range []string{
		"echo " + strings.Repeat("x", maxScriptBytes),
		strings.Repeat("ls;", 2*maxCommands),
		strings.Repeat("echo $(", 100) + strings.Repeat("x", 50_000) + strings.Repeat(")", 100),
		strings.Repeat("env ", 2*maxDepth) + "ls",
		strings.Repeat("eval ", 2*maxDepth) + "ls",
		strings.Repeat("( ", 400) + strings.Repeat("ls;", 700) + strings.Repeat(" )", 400),
	} {
		assert.Equal(t, Deny, Check(settings(config.ModeAllow), "Bash", command).Action, command[:20])
	}
}

func TestARedirectIsBlamedBeforeAMissingRule(t *testing.T) {
	assert.Contains(t, Check(config.Permissions{}, "Bash", "uname > f").Reason, "redirects")
}
