package permissions

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/store"
)

var calls = [][2]string{{"FileRead", "a.go"}, {"FileEdit", "a.go"}, {"Bash", "ls"}, {"Bash", "make"}, {"mcp__db__query", "{}"}}

func answers(p config.Permissions) []config.Action {
	var got []config.Action
	for _, call := range calls {
		got = append(got, Check(p, call[0], call[1]).Action)
	}
	return got
}

func TestModes(t *testing.T) {
	for mode, want := range map[config.Mode][]config.Action{
		"":                     {Allow, Ask, Ask, Ask, Ask},
		config.ModeAsk:         {Allow, Ask, Ask, Ask, Ask},
		config.ModeAllow:       {Allow, Allow, Allow, Allow, Allow},
		config.ModeDeny:        {Allow, Deny, Deny, Deny, Deny},
		config.ModePlan:        {Allow, Deny, Deny, Deny, Deny},
		config.ModeAcceptEdits: {Allow, Allow, Ask, Ask, Ask},
		config.ModeAuto:        {Allow, Allow, Allow, Ask, Ask},
	} {
		assert.Equal(t, want, answers(settings(mode)), mode)
	}
}

func TestNoRuleLiftsDenyOrPlan(t *testing.T) {
	for _, mode := range []config.Mode{config.ModeDeny, config.ModePlan} {
		assert.Equal(t, []config.Action{Allow, Deny, Deny, Deny, Deny}, answers(settings(mode, rules("*", Allow, "*"))))
	}
}

func TestPlanOffersOnlyReaders(t *testing.T) {
	for tool, want := range map[string]bool{"FileRead": true, "Grep": true, "Glob": true, "Bash": false, "FileWrite": false, "mcp__a__b": false} {
		assert.Equal(t, want, Offered(settings(config.ModePlan), tool), tool)
		assert.True(t, Offered(settings(config.ModeAsk), tool), tool)
	}
}

func TestTheStrictestRuleWinsInAnyOrder(t *testing.T) {
	for want, actions := range map[config.Action][]config.Action{Deny: {Allow, Ask, Deny}, Ask: {Allow, Ask}, Allow: {Allow}} {
		p := settings(config.ModeAsk)
		for _, action := range actions {
			p.Rules = append(p.Rules, rules("*", action, "*")...)
		}
		assert.Equal(t, slices.Repeat([]config.Action{want}, len(calls)), answers(p))
		slices.Reverse(p.Rules)
		assert.Equal(t, slices.Repeat([]config.Action{want}, len(calls)), answers(p))
	}
}

func TestUnansweredDenyTurnsAsksIntoRefusals(t *testing.T) {
	p := settings(config.ModeAsk, rules("Bash", Allow, "cd *"))
	assert.Equal(t, Ask, Check(p, "Bash", "cd x && python3 s.py").Action)
	p.Unanswered = config.UnansweredDeny
	v := Check(p, "Bash", "cd x && python3 s.py")
	assert.Equal(t, Deny, v.Action)
	assert.Contains(t, v.Reason, "python3 s.py")
	assert.Equal(t, Allow, Check(p, "Bash", "cd x").Action)
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"go test", "go test", true}, {"go test", "go test x", false}, {"test", "go test", false},
		{"go test *", "go test", true}, {"go test *", "go tests", false}, {"a*c", "a/b\nc", true},
		{"a?c", "a✓c", true}, {"a?c", "ac", false}, {"[ab]", "a", false}, {"*a*b", "aab", true},
		{`ls \*`, "ls *", true}, {`ls \*`, "ls x", false}, {`ls \*`, "ls", false}, {"", "anything", true},
	} {
		assert.Equal(t, c.want, matchRule(c.pattern, c.text), "%q on %q", c.pattern, c.text)
	}
}

func TestPaths(t *testing.T) {
	p := settings(config.ModeAsk, rules("filewrite", Allow, "src/*"), rules("*", Deny, "./private/*", "**/key.txt"))
	for name, want := range map[string]config.Action{
		"src/a/b.go": Allow, "./src//a.go": Allow, "src/.env.example": Allow, "src/.gitignore": Allow, "src/id_rsa.pub": Allow,
		"src/../main.go": Ask, "SRC/a.go": Ask,
		"src/../private/a": Deny, "Private/a": Deny, "key.txt": Deny, "src/key.txt": Deny,
		"../x": Deny, "src/../../x": Deny, "/etc/hosts": Deny, ".git/config": Deny, "src/.GiT/hooks/x": Deny, ".g\u200cit/config": Deny,
		"src/.env": Deny, "src/.ENV.local": Deny, "src/id_ed25519": Deny, "src/tls.key": Deny,
	} {
		assert.Equal(t, want, Check(p, "FileWrite", name).Action, name)
	}
}

func TestMCPRulesSeeOneSpellingOfTheArguments(t *testing.T) {
	p := settings(config.ModeAsk, rules("mcp__db__*", Allow, ""), rules("MCP__db__query", Deny, `*"table":"users"*`))
	assert.Equal(t, Allow, Check(p, "mcp__db__query", `{"table": "orders"}`).Action)
	assert.Equal(t, Deny, Check(p, "mcp__db__query", `{ "table" : "\u0075sers" }`).Action)
	assert.Equal(t, Ask, Check(p, "mcp__mail__send", `{}`).Action)
}

func TestRulesFor(t *testing.T) {
	p := settings(config.ModeAsk, rules("Bash", Allow, "cd *"), rules("Bash", Ask, "make deploy"), rules("Bash", Deny, "git push*"))
	for _, c := range []struct {
		tool, input string
		want        []string
	}{
		{"Bash", "cd x && A=1 timeout 5 python3 s.py | tail -3", []string{"python3 s.py", "tail -3"}},
		{"Bash", `rm "a b" *.o`, []string{`rm 'a b' \*.o`}},
		{"Bash", "sed -i s/a/b/ x", []string{"sed -i s/a/b/ x"}},
		{"FileEdit", "./src/a.go", []string{"src/a.go"}},
		{"mcp__db__query", `{"b": 1, "a": "?"}`, []string{`{"a":"\?","b":1}`}},
		{"Bash", "cd x", nil}, {"Bash", "make deploy", nil}, {"Bash", "git push", nil},
		{"Bash", "ls > x", nil}, {"Bash", "eval ls", nil}, {"Bash", "rm -rf x", nil}, {"mcp__db__query", "", nil},
	} {
		assert.Equal(t, rules(c.tool, Allow, c.want...), RulesFor(p, c.tool, c.input), c.input)
	}
	p.Rules = append(p.Rules, RulesFor(p, "Bash", `rm "a b" *.o`)...)
	assert.Equal(t, Ask, Check(p, "Bash", "rm a b *.o").Action)
	assert.Equal(t, Ask, Check(p, "Bash", "rm 'a b' main.o").Action)
}

func TestAnOrdinaryFixAsksNothingUnderNewSettings(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, store.CreateSettings(dir, []string{"go test *", "go build *", "gofmt *"}))
	loaded, _, err := store.LoadSettings(dir)
	require.NoError(t, err)
	loaded.Permissions.SandboxedShell = false // as on a host with a weaker sandbox
	for _, call := range [][2]string{
		{"Grep", "."}, {"Glob", "."}, {"FileRead", "cart.go"}, {"FileEdit", "cart.go"}, {"FileWrite", "sub/cart_test.go"},
		{"Bash", "grep -rn Total . | head"}, {"Bash", "find . -name '*.go'"}, {"Bash", "sed -n 1,40p cart.go"},
		{"Bash", "go test -run TestTotal ./sub"}, {"Bash", "go test"}, {"Bash", "gofmt -w cart.go"}, {"Bash", "git diff"},
		{"Bash", "cd sub && go test ./... 2>&1 | tail -20"},
	} {
		v := Check(loaded.Permissions, call[0], call[1])
		assert.Equal(t, Allow, v.Action, "%v: %s", call, v.Reason)
	}
	for _, command := range []string{"find . -delete", "sed -n -i p x", "sort -o x y", "rg --pre ./x y", "git log --output=x", "python3 s.py"} {
		assert.Equal(t, Ask, Check(loaded.Permissions, "Bash", command).Action, command)
	}
}
