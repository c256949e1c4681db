package permissions

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

var (
	prefixes = []string{
		"A=1", "env", "env -u B A=1", "timeout 5", "timeout -s KILL 5", "nice -n 5", "nohup", "sudo -u me", "command",
		"xargs", "xargs -n1", "/usr/bin/time -p", "stdbuf -oL", "setsid", "strace -f", "uv run", "nice --odd",
	}
	// In a context, § stands for a script and ¶ for one in quotes.
	contexts = []string{
		"ls && §", "§\nls", "false || §", "ls; §", "ls | §", "sleep 1 & §", "( §\n)", "{ §\n}", "echo $( §\n)", `echo "$( §` + "\n)\"",
		"X=$( §\n)", "cat <( §\n)", "ls ${X:-$( §\n)}", "if ls; then §\nfi", "while §\ndo ls; done", "for x in a; do §\ndone",
		"case a in a) §\n;; esac", "f() { §\n}; f", "[[ -n $( §\n) ]]", "sh -c ¶", "bash -ec ¶", "env sh -c ¶", "eval ¶",
		"bash <<< ¶", "echo ¶ | sh", "X=¶; $X", "find . -exec sh -c ¶ ';'", "xargs -I@ sh -c ¶", "flock x -c ¶", "trap ¶ EXIT",
	}
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func TestWrappingADeniedCommandNeverAllowsIt(t *testing.T) {
	denied := []string{"git push", "git -C . push origin", "/usr/bin/git clean -n", `"git" pu'sh'`, "tee /etc/hosts"}
	deny := rules("Bash", Deny, "git push*", "git clean*")
	lenient := []config.Permissions{settings(config.ModeAllow, deny), settings(config.ModeAuto, deny, rules("*", Allow, "*"))}
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		command := pick(r, denied)
		for range r.IntN(3) {
			if prefix := pick(r, prefixes); !strings.HasPrefix(command, "A=1") {
				command = prefix + " " + command
			}
		}
		for range r.IntN(4) {
			quoted := "'" + strings.ReplaceAll(command, "'", `'\''`) + "'"
			command = strings.NewReplacer("§", command, "¶", quoted).Replace(pick(r, contexts))
		}
		for _, p := range lenient {
			require.NotEqual(t, Allow, Check(p, "Bash", command).Action, command)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, commands := range table(f) {
		for i := 0; i < len(commands); i += 8 { // few seeds, so that a short run gets past them
			f.Add(commands[i])
		}
	}
	f.Fuzz(func(t *testing.T, command string) {
		v := Check(tableSettings, "Bash", command)
		require.Contains(t, strictness, v.Action)
		require.NotEmpty(t, v.Reason)
		require.NotEqual(t, Allow, Check(tableSettings, "Bash", "git push\n"+command).Action)
		if saved := RulesFor(tableSettings, "Bash", command); saved != nil {
			p := settings(tableSettings.DefaultMode, tableSettings.Rules, saved)
			require.Equal(t, Allow, Check(p, "Bash", command).Action)
			require.Equal(t, Ask, Check(p, "Bash", "never-approved").Action)
		}
	})
}
