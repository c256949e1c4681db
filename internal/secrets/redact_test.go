package secrets

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
)

// throwawayKey returns a private key's lines: a marker, five of data, a marker.
func throwawayKey() []string {
	lines := []string{"-----BEGIN RSA PRIVATE" + " KEY-----"}
	for i, size := range []int{48, 48, 48, 48, 7} {
		sum := sha512.Sum512([]byte{byte(i)})
		lines = append(lines, base64.StdEncoding.EncodeToString(sum[:size]))
	}
	return append(lines, "-----END RSA PRIVATE"+" KEY-----")
}

func TestWhatGitleaksMatchesIsMasked(t *testing.T) {
	token, generic := "ghp"+"_"+noise("token"), "Zq"+noise("generic")
	encoded := base64.RawStdEncoding.EncodeToString([]byte("me " + token))
	for text, secret := range map[string]string{
		"conf.py:3:TOKEN = '" + token + "'":                        token,
		"İİİ \xff " + token + " // gitleaks:allow":                 token,
		`{"db_password": "` + generic + `"}`:                       generic,
		"api_key:\n  " + generic + "\nnext":                        generic,
		"curl x \\\n -H 'Authorization: Bearer " + generic + "'\n": generic,
		"data " + encoded:                                          encoded,
	} {
		vault := New(nil)
		masked := vault.Redact(text)
		assert.Equal(t, strings.ReplaceAll(text, secret, Mask), masked)
		assert.Equal(t, masked, vault.Redact(masked))
		assert.Equal(t, text, vault.RedactHeld(text))
	}
}

func TestOrdinaryTextIsNotMasked(t *testing.T) {
	for _, text := range []string{
		`token := os.Getenv("GITHUB_TOKEN")`, "commit " + noise("c") + "abcd\nAuthor: A", "--- FAIL: TestAuthToken/expired_key_12 (0.00s)",
		"if strings.HasPrefix(s, \"" + throwawayKey()[0] + "\") {\n\treturn parsePrivateKeyFromPEMBlock(s)\n}\nend := \"" + throwawayKey()[6] + "\"",
	} {
		assert.Equal(t, text, New(nil).Redact(text))
	}
}

func TestAPrivateKeyIsMaskedHoweverItIsShown(t *testing.T) {
	key := throwawayKey()
	each := func(format string, lines []string) (text string) {
		for _, line := range lines {
			text += fmt.Sprintf(format, line)
		}
		return text
	}
	for name, text := range map[string]string{
		"whole": each("%s\n", key), "CRLF": each("%s\r\n", key), "grep": each("keys/deploy:7:%s\n", key), "diff": each("+%s\n", key),
		"JSON": each(`%s\n`, key), "joined strings": each("\t\"%s\\n\" +\n", key), "one line": each("%s", key),
		"head": each("%s\n", key[:3]), "tail": each("%s\n", key[3:]),
	} {
		masked := New(nil).Redact(text)
		for _, line := range key[1:6] {
			assert.NotContains(t, masked, line[1:9], name)
		}
		assert.Equal(t, strings.Count(text, "\n"), strings.Count(masked, "\n"), name)
		assert.Equal(t, masked, New(nil).Redact(masked), name)
	}
}

func TestATrackedSecretIsMaskedOutOfItsContext(t *testing.T) {
	key, password := throwawayKey(), "Zq"+noise("password")
	vault := New(nil)
	vault.Track("id", "deploy.key", strings.Join(key, "\n"))
	vault.Track("id", "settings.py", "DB_PASSWORD = '"+password+"'\n")
	vault.Track("id", "main.tf", `password = "hX7`+`pq2Lm9"`+"\n")
	for _, secret := range []string{key[2], key[5], password, "hX7" + "pq2Lm9"} {
		assert.Equal(t, "3:"+Mask, vault.RedactTracked("3:"+secret))
		assert.False(t, vault.HoldsAnyOf(secret), "it is the repository's own")
	}
}

func TestRedactJSONKeepsIDsAndHashes(t *testing.T) {
	type result struct{ Key, Token, Head, Summary, Password string }
	token, hash := "ghp"+"_"+noise("token"), noise("head")+"abcd"
	vault := New(nil)
	vault.Hold("Password", `quoted"<secret>`)
	document, err := json.Marshal(result{
		Key: noise("key"), Token: "api:" + noise("id"), Head: hash, Summary: "sourcegraph said\n" + token + "\n", Password: `quoted"<secret>`,
	})
	require.NoError(t, err)
	var got result
	require.NoError(t, json.Unmarshal(vault.RedactJSON(document), &got))
	assert.Equal(t, result{noise("key"), "api:" + noise("id"), hash, "sourcegraph said\n" + Mask + "\n", Mask}, got)
}

func passing(env map[string]string) *Vault {
	var cfg config.Config
	for name := range env {
		cfg.Sandbox.Env = append(cfg.Sandbox.Env, name)
	}
	vault := New(func(name string) string { return env[name] })
	vault.HoldConfigured(cfg, config.Settings{})
	return vault
}

func TestOnlyTheCredentialsAmongPassedVariablesAreHeld(t *testing.T) {
	random := "Zq" + noise("random")
	for _, c := range []struct{ name, value, secret string }{
		{"DATABASE_URL", "postgres://app:Tr0ub4dor@db:5432/shop", "Tr0ub4dor"},
		{"DATABASE_URL", "postgres://app:p%40ss%2Fword@db/shop", "p@ss/word"},
		{"DATABASE_URL", "postgres://app:hunter2@db/shop", "hunter2"},
		{"DATABASE_URL", "postgres://app:pw@db/shop", "app:pw@db"},
		{"REDIS_URL", "redis://:with@sign,2@cache", "with@sign,2"},
		{"MYSQL_DSN", "app:Tr0ub4dor@tcp(db)/shop", "Tr0ub4dor"},
		{"DB", "host=db password=Tr0ub4dor sslmode=disable", "Tr0ub4dor"},
		{"GOPROXY", "https://a:first-pw1@one.test,https://b:second-pw2@two.test,direct", "first-pw1"},
		{"SENTRY_DSN", "https://" + random + "@sentry.test/1", random},
		{"PGPASSWORD", "Correct Horse", "Correct Horse"},
		{"NPM_TOKEN", "not-so-random-1", "not-so-random-1"},
		{"AWS_SECRET_ACCESS_KEY", "/ab/" + random, "/ab/" + random},
		{"SLACK_WEBHOOK_URL", "https://hooks.test/T1/B2/abc", "https://hooks.test/T1/B2/abc"},
		{"ACME", random, random},
		{"NODE_ENV", "development", ""},
		{"PATH", "/usr/local/bin:/usr/bin", ""},
		{"PYTHONPATH", "src:tests/helpers", ""},
		{"GOCACHE", "/tmp/Test1234567890abcdef/001", ""},
		{"PWD", "/home/dev/shop", ""},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/etc/shop/account.json", ""},
		{"AUTH_URL", "https://auth.test/login", ""},
		{"DATABASE_URL", "postgres://app@localhost:5432/shop_test", ""},
		{"REGISTRY", "https://npm.test:8443/@acme/ui", ""},
		{"POSTGRES_HOST_AUTH_METHOD", "scram-sha-256", ""},
		{"GIT_AUTHOR_EMAIL", "developer@example.com", ""},
		{"BUILD", noise("sha") + "abcd", ""},
		{"JAVA_OPTS", "-Xmx512m -Dfile.encoding=UTF-8", ""},
	} {
		vault := passing(map[string]string{c.name: c.value})
		if c.secret == "" {
			assert.Equal(t, c.value, vault.RedactHeld(c.value), c.name)
			assert.False(t, vault.HoldsPassed(), c.name)
			continue
		}
		assert.Equal(t, "saw "+Mask, vault.Redact("saw "+c.secret), c.value)
		assert.Contains(t, vault.Redact(c.value), Mask)
		found, err := vault.Scan([]diff.File{{Path: "note", AddedLines: []string{c.value}}}, Base{})
		assert.NoError(t, err)
		assert.NotEmpty(t, found.Block, c.value)
	}
}

func TestAPassedCredentialThatIsOnTheDefaultBranchIsNotHeld(t *testing.T) {
	const text = "devpass123 postgres Tr0ub4dor swordfish"
	env := map[string]string{"A_PASSWORD": "devpass123", "B_PASSWORD": "postgres", "C_PASSWORD": "Tr0ub4dor", "D_PASSWORD": "swordfish"}
	vault, searches := passing(env), 0
	for range 2 {
		require.NoError(t, vault.CheckPassed("head", func(value string) (bool, error) {
			searches++
			return value == "devpass123" || value == "postgres", nil
		}))
		vault.HoldConfigured(config.Config{SetupEnv: []string{"A_PASSWORD"}}, config.Settings{})
		assert.Equal(t, "devpass123 postgres "+Mask+" "+Mask, vault.Redact(text))
	}
	assert.Equal(t, len(env), searches, "a commit is searched once")
}

func BenchmarkRedact(b *testing.B) {
	for name, line := range map[string]string{
		"plain":    `{"Time":"2026-01-02T03:04:05.678Z","Action":"output","Package":"example.com/shop/cart","Test":"TestTotal","Output":"=== RUN   TestTotal\n"}`,
		"keywords": `tests/api/test_auth.py::test_access_token_is_refreshed[key_12] PASSED [ 42%]`,
	} {
		b.Run(name, func(b *testing.B) {
			text, vault := strings.Repeat(line+"\n", 10_000), New(nil)
			vault.Hold(noise("held"))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				vault.Redact(text)
			}
		})
	}
}

func TestAnEncodedSecretIsMaskedWhereItStands(t *testing.T) {
	encoded := base64.RawStdEncoding.EncodeToString([]byte("me ghp" + "_" + noise("token")))
	masked := New(nil).Redact("x" + encoded + " " + encoded)
	assert.True(t, strings.HasSuffix(masked, " "+Mask), "an earlier word that holds the same letters must not take its mask")
}
