package agent_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

// litteringShop has tests that append to a tracked file, leave a log and build a binary.
func litteringShop() gittest.Files {
	files := e2etest.Shop(e2etest.Sound)
	files["runs.csv"], files[".gitignore"] = "run\n", "build/\n"
	files["test.sh"] = `echo ran >> runs.csv; echo ran > out.log; printf '\0' > shop.bin` + "\n" + files["test.sh"]
	return files
}

func TestAChangeHoldsWhatTheModelMeantAndNamesTheRest(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	files := litteringShop()
	files["cart.sh"] += "# caf\xe9\n"
	token := "ghp_" + "x7Kq2Lm9Zr4Tb8Wc1Nd5Vf3Hg6Js0PyAeUi2"
	files["dummy.txt"] = "old: " + token + "\n"
	s := newScene(t, "", files)
	if sandbox.Probe(t.Context()).Strength != sandbox.Full {
		t.Skip("sandboxed_shell needs the full sandbox")
	}
	s.Write(gittest.Files{config.SettingsFile: config.InitialSettings(nil) + "\n[[permissions.rules]]\ntool = \"FileEdit\"\npattern = \"README.md\"\naction = \"deny\"\n"})
	s.assign(llmtest.New(t,
		e2etest.Bash("mkdir try && echo x > try/scratch.sh"),
		e2etest.Bash("echo asked >> runs.csv"),
		e2etest.Bash("sed -i s/^old/new/ dummy.txt && sh test.sh"),
		e2etest.Bash(`LC_ALL=C sed -i "s/caf./caf$(printf '\357\277\275')/" cart.sh`),
		edit("cart.sh", "$1 + $2", "$2 + $1"),
		e2etest.WriteFile("build/notes.txt", "Ignored.\n"),
		e2etest.Bash("rm -r try; git checkout runs.csv"),
		e2etest.Bash("git stash"),
		e2etest.Bash("rm READ*"),
		e2etest.Bash("sh test.sh"),
	))
	s.Ooda("run")
	change := s.ended()
	require.Equal(t, state.Merged, change.Outcome, change.Reason)
	assert.Contains(t, s.heard(3), "Undone, as the output of tests or a build: out.log, runs.csv, shop.bin.")
	assert.Contains(t, s.heard(4), "is not UTF-8")
	assert.Contains(t, s.heard(6), "Not part of the change")
	assert.Contains(t, s.heard(8), "it left a stash")
	assert.Contains(t, s.heard(9), "its edits were undone: `README.md` matches the deny rule")
	assert.Equal(t, "cart.sh\ndummy.txt", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Equal(t, "total() { echo $(($2 + $1)); }\n# caf\xe9\n", s.Read("cart.sh"))
	var shown struct{ Notes []string }
	require.NoError(t, json.Unmarshal([]byte(s.Ooda("show", "--json", change.ID)), &shown))
	require.Len(t, shown.Notes, 3)
	for i, want := range []string{"touches no test", "out.log, runs.csv, shop.bin", "build/notes.txt"} {
		assert.Contains(t, shown.Notes[i], want)
	}
}

func TestRunningTheTestsIsNoChange(t *testing.T) {
	t.Parallel()
	s := newScene(t, "allow", litteringShop())
	s.assign(llmtest.New(t, e2etest.Bash("sh test.sh"), llmtest.Say("Done.")))
	s.Ooda("run")
	assert.Contains(t, s.ended().Reason, "it made no edit")
	s.nothingLanded()
}

func TestWhatMayBeTheOutputOfATestRunIsNotMergedUnseen(t *testing.T) {
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["runs.csv"], files["test.sh"] = "run\n", "echo ran >> runs.csv\n"+files["test.sh"]
	files["all.sh"] = "cp README.md copy.md; sh test.sh\n"
	s := newScene(t, "allow", files)
	s.assign(llmtest.New(t, e2etest.Bash("sh all.sh"), llmtest.Say("Done.")))
	s.Up()
	summary := s.question(state.ApproveMerge).Summary
	assert.Contains(t, summary, "It changes runs.csv")
	assert.NotContains(t, summary, "copy.md")
}

func TestWhatAnOutsideAgentsTestRunWroteIsLeftOut(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	const logs = `echo ran > 'out[1].log'; printf '\0' > shop.bin; [ -e golden.txt ] || echo 3 > golden.txt`
	start := func(t *testing.T, tests, agent string) *scene {
		files := e2etest.Shop(e2etest.Sound)
		files["test.sh"] = tests + "\n" + files["test.sh"]
		s := outsideScene(t, files, newProvider(t, says("")), "author", fmt.Sprintf(`{"kind": "command", "command": %q}`, agent))
		s.Ooda("task", "Tend the shop")
		return s
	}
	t.Run("beside its edits", func(t *testing.T) {
		t.Parallel()
		s := start(t, logs, "echo mine > out1.log; sh test.sh >&2; echo 'Add a file'")
		s.Ooda("run")
		change := s.ended()
		require.Equal(t, state.Merged, change.Outcome, change.Reason)
		assert.Equal(t, "golden.txt\nout1.log", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
		assert.Contains(t, s.Ooda("show", change.ID), "Left out, as the output of tests or a build: out[1].log, shop.bin.")
	})
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		s := start(t, "echo ran > out.log", "sh test.sh")
		s.Ooda("run")
		assert.Contains(t, s.ended().Reason, "it made no edit")
		s.nothingLanded()
	})
	t.Run("but not what they only format", func(t *testing.T) {
		t.Parallel()
		s := start(t, "[ ! -e new.txt ] || sed -i s/a/a/ new.txt", "echo a > new.txt; echo b >> README.md; echo 'Add a file'")
		s.Up()
		assert.Contains(t, s.question(state.ApproveMerge).Summary, "It changes new.txt")
	})
}
