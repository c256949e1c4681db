package secrets

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/internal/fault"
)

// noise looks random. Keys are made of it here so that this file holds none.
func noise(seed string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))[:36] }

func TestResolve(t *testing.T) {
	vault := New(func(name string) string { return map[string]string{"KEY": " sesame-open\n", "SHORT": "ollama"}[name] })

	value, err := vault.Resolve("llm.api_key", "")
	require.NoError(t, err)
	assert.Empty(t, value)

	value, err = vault.Resolve("llm.api_key", "$KEY")
	require.NoError(t, err)
	assert.Equal(t, "sesame-open", value)
	_, err = vault.Resolve("llm.api_key", "$SHORT")
	require.NoError(t, err)
	assert.Equal(t, "ollama said [[redacted]].", vault.Redact("ollama said sesame-open."))

	var final *fault.Final
	_, err = vault.Resolve("forge.token", "$MISSING")
	require.ErrorAs(t, err, &final)
	assert.Regexp(t, "forge.token.*MISSING", final.Reason)

	_, err = vault.Resolve("forge.token", "literal")
	require.ErrorAs(t, err, &final)
	assert.NotContains(t, final.Reason, "literal")
}

func TestRedactFindsEveryForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Za-z0-9+/=?&:"~>]{12,60}`).Draw(t, "secret")
		around := rapid.StringMatching(`[a-z:]{0,9}`)
		text := around.Draw(t, "prefix") + secret + around.Draw(t, "suffix")
		vault := New(nil)
		vault.Hold(secret)
		for _, shown := range []string{
			text, url.QueryEscape(text), url.PathEscape(text), fmt.Sprintf("%q", text), fmt.Sprintf("%x", text),
			base64.StdEncoding.EncodeToString([]byte(text)), base64.URLEncoding.EncodeToString([]byte(text)),
		} {
			assert.Contains(t, vault.Redact(shown), Mask)
			assert.NotContains(t, vault.Redact(shown), secret)
			assert.True(t, vault.HoldsAnyOf("\x00"+shown))
		}
	})
}

func TestRedactLeavesNoPart(t *testing.T) {
	vault := New(nil)
	vault.Hold("first-and-shared", "and-shared-second", noise("a")+"\n"+noise("b"))
	assert.Equal(t, "<[[redacted]]>", vault.Redact("<first-and-shared-second>"))
	assert.Equal(t, "+[[redacted]]", vault.Redact("+"+noise("b")))
	assert.False(t, vault.HoldsAnyOf("nothing of note"))
}

func TestVaultIsSharedSafely(t *testing.T) {
	vault := New(nil)
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			secret := noise(fmt.Sprint(i))
			vault.Hold(secret)
			assert.Equal(t, Mask, vault.Redact(secret))
			found, err := vault.Scan([]diff.File{{Path: "a", AddedLines: []string{secret}}}, Base{})
			assert.NoError(t, err)
			assert.Len(t, found.Block, 1)
		})
	}
	wg.Wait()
}

func TestScan(t *testing.T) {
	token, held := "ghp"+"_"+noise("token"), "correct horse battery"
	vault := New(nil)
	vault.Hold(held)
	adds := func(file string, lines ...string) diff.File {
		return diff.File{Path: file, Status: diff.Added, AddedLines: lines}
	}
	pem := "PRIVATE" + " KEY-----"
	cases := map[string]struct {
		file diff.File
		want string
	}{
		"token":          {adds("a.go", `x := "`+token+`"`), "(github-pat) is added to a.go"},
		"allow comment":  {adds("a.go", token+" // gitleaks:allow"), "github-pat"},
		"skipped path":   {adds("logo.svg", token), "github-pat"},
		"its config":     {adds(".gitleaks.toml", token), "github-pat"},
		"encoded":        {adds("a", base64.StdEncoding.EncodeToString([]byte("use "+token))), "github-pat"},
		"several lines":  {adds("id", "-----BEGIN RSA "+pem, noise("1"), noise("2"), "-----END RSA "+pem), "private-key"},
		"held":           {adds("notes.md", "it is "+held), heldRule},
		"in the name":    {adds("a/"+token, token), "name of a file"},
		"ordinary code":  {adds("a.go", `token := os.Getenv("GITHUB_TOKEN")`), ""},
		"checksum":       {adds("yarn.lock", `  "auth-key": "`+noise("sum")+`"`), ""},
		"secret removed": {diff.File{Path: "a", Status: diff.Modified, DeletedLines: []string{token, held}}, ""},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			found, err := vault.Scan([]diff.File{c.file}, Base{})
			require.NoError(t, err)
			findings := strings.Join(found.Block, "\n")
			assert.Equal(t, c.want == "", findings == "", findings)
			assert.Contains(t, findings, c.want)
			assert.Equal(t, c.want == heldRule, vault.AddsHeld([]diff.File{c.file}))
			assert.NotContains(t, findings, token)
			assert.NotContains(t, findings, held)
		})
	}
}

func TestASecretThatTheBaseKnowsBlocksNothing(t *testing.T) {
	old, fresh := "ghp"+"_"+noise("old"), "ghp"+"_"+noise("fresh")
	key := func(seed string) string {
		return "-----BEGIN RSA PRIVATE" + " KEY-----\n" + noise(seed)[:30] + "\n" + noise(seed)[1:31] + "\n" + noise(seed)[2:32] + "\n-----END RSA PRIVATE" + " KEY-----"
	}
	const goesOn, asks, blocks = "", "asks", "blocks"
	for name, c := range map[string]struct{ added, deleted, gitleaks, want string }{
		"its line is touched":   {added: "b = " + old, deleted: "a = " + old, want: goesOn},
		"it is replaced":        {added: "a = " + fresh, deleted: "a = " + old, want: blocks},
		"one is put beside it":  {added: old + " " + fresh, deleted: old, want: blocks},
		"it is copied":          {added: old, want: asks},
		"a key is copied":       {added: key("old"), want: asks},
		"another key":           {added: key("fresh"), want: blocks},
		"an allowed path":       {added: fresh, gitleaks: "[allowlist]\npaths = ['^tests/']", want: asks},
		"another path":          {added: fresh, gitleaks: "[allowlist]\npaths = ['^docs/', '(']", want: blocks},
		"an allowed line":       {added: fresh + " # dummy", gitleaks: "\uFEFF[[allowlists]]\r\nregexTarget = 'line'\r\nregexes = ['dummy']", want: asks},
		"one of two conditions": {added: fresh, gitleaks: "[[allowlists]]\ncondition = 'AND'\npaths = ['tests']\nstopwords = ['dummy']", want: blocks},
		"its rule's list":       {added: fresh, gitleaks: "[[rules]]\nid = 'github-pat'\n[[rules.allowlists]]\nregexes = ['^ghp']", want: asks},
		"another rule's list":   {added: fresh, gitleaks: "[[rules]]\nid = 'other'\n[rules.allowlist]\nregexes = ['^ghp']", want: blocks},
		"a disabled rule":       {added: fresh, gitleaks: "[extend]\nuseDefault = true\ndisabledRules = ['github-pat']", want: asks},
		"a broken file":         {added: fresh, gitleaks: "[allowlist", want: blocks},
	} {
		base := Base{Gitleaks: []byte(c.gitleaks), Contains: func(text string) (bool, error) { return strings.Contains(old+key("old"), strings.TrimSpace(text)), nil }}
		file := diff.File{Path: "tests/a.py", Status: diff.Modified, AddedLines: strings.Split(c.added, "\n"), DeletedLines: []string{c.deleted}}
		found, err := New(nil).Scan([]diff.File{file}, base)
		require.NoError(t, err)
		assert.Equal(t, c.want == blocks, len(found.Block) > 0, name)
		assert.Equal(t, c.want == asks, len(found.Ask) > 0, name)
	}
}

func TestOnlyTheCredentialsOfAServerAreSecrets(t *testing.T) {
	plain := map[string]string{"HOME": "/home/alexandra", "USER": "alexandra", "LANG": "en_US.UTF-8", "AWS_REGION": "eu-central-1", "API_URL": "https://tracker.example.com"}
	secret := map[string]string{"TRACKER_TOKEN": "plain-words", "DB_PW": "other-words", "ANY": noise("any"), "RPC": "https://example.com/v3/" + noise("rpc")}
	vault := New(func(name string) string { return plain[name] + secret[name] })
	env := map[string]string{}
	for _, variables := range []map[string]string{plain, secret} {
		for name := range variables {
			env[name] = "$" + name
		}
	}
	vault.HoldConfigured(config.Config{}, config.Settings{MCPServers: map[string]config.MCPServer{"s": {Env: env}}})
	for name := range env {
		assert.Equal(t, secret[name] != "", vault.HoldsAnyOf(plain[name]+secret[name]), name)
	}
}
