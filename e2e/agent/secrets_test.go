package agent_test

import (
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/testenv"
)

func edit(path, from, to string) llmtest.Reply {
	return llmtest.Use("FileEdit", map[string]string{"file_path": path, "old_string": from, "new_string": to})
}

// throwawayKey returns a private key, and its lines of data.
func throwawayKey() (key string, data []string) {
	for range 4 {
		data = append(data, base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:48]))
	}
	const marker = " RSA PRIVATE" + " KEY-----\n"
	return "-----BEGIN" + marker + strings.Join(data, "\n") + "\n-----END" + marker, data
}

// toldNobody checks what went to the model, to the logs and to the operator's reports.
func (s *scene) toldNobody(change string, secrets ...string) {
	s.t.Helper()
	places := map[string]string{"show": s.Ooda("show", change), "JSON": s.Ooda("show", "--json", change), "report": s.Ooda("report", "-o", "-")}
	for _, request := range s.model.Requests() {
		places["the requests"] += request.Body
	}
	require.NoError(s.t, filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && (filepath.Ext(path) == ".log" || filepath.Ext(path) == ".json") {
			data, _ := os.ReadFile(path)
			places[path] = string(data)
		}
		return err
	}))
	for place, text := range places {
		for _, secret := range secrets {
			assert.False(s.t, strings.Contains(text, secret), "%s is in %s", secret, place)
		}
	}
}

func TestTrackedSecretsAreMaskedAndStayIntact(t *testing.T) {
	t.Parallel()
	key, data := throwawayKey()
	token := "ghp_" + "x7Kq2Lm9Zr4Tb8Wc1Nd5Vf3Hg6Js0PyAeUi2"
	modelKey := rand.Text()
	fixture := "TOKEN = '" + token + "'\nKEY = '''" + key + "'''\nMODEL = '" + modelKey + "'\nRETRIES = 1\n"
	files := e2etest.Shop(e2etest.Sound)
	files["deploy.key"], files["fixture.py"] = key, fixture
	files["test.sh"] = "cat fixture.py\n" + files["test.sh"]
	s := newScene(t, "allow", files)
	s.Env = append(s.Env, "MODEL_KEY="+modelKey)
	s.assign(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		return []llmtest.Reply{
			e2etest.Bash("grep -rn TOKEN .; cat deploy.key; sed -n 3p deploy.key; grep -n . fixture.py | sed -n 4p"),
			read("fixture.py"),
			e2etest.WriteFile("fixture.py", strings.Replace(r.Last(), "= 1", "= 2", 1)),
			e2etest.Bash(`sed -i '3s/.*/[private key]/' fixture.py`),
			e2etest.Bash(`printf '[[%s]]' redacted > copy.txt`),
			edit("fixture.py", "RETRIES = 1", "RETRIES = 2  # logged as [redacted]"),
			llmtest.Say("Done."),
		}[r.Turn-1]
	}), "llm.api_key", `"$MODEL_KEY"`)
	s.Ooda("run")
	change := s.ended()
	assert.Contains(t, s.heard(2), "TOKEN = '"+secrets.Mask+"'")
	for turn := 3; turn <= 5; turn++ {
		assert.Contains(t, s.heard(turn), "change the other lines with FileEdit")
	}
	require.Equal(t, state.Merged, change.Outcome, change.Reason)
	assert.Equal(t, "fixture.py", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Equal(t, strings.Replace(fixture, "= 1", "= 2  # logged as [redacted]", 1), s.Read("fixture.py"))
	s.toldNobody(change.ID, append(data, token, modelKey)...)
}

func TestAPassedPasswordIsMaskedAndReachesNoCommit(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	password := "pw-" + rand.Text()
	files := e2etest.Shop(e2etest.Sound)
	files["test.sh"] = "echo cannot reach $DATABASE_URL\n" + files["test.sh"]
	files["compose.txt"] = "the cache takes devpass123, and logs " + secrets.Mask + "\n"
	s := newScene(t, "allow", files)
	s.Env = append(s.Env, "DATABASE_URL=postgres://app:"+password+"@db/shop", "CACHE_PASSWORD=devpass123")
	const note = "In development use devpass123, which is logged as " + secrets.Mask + ".\n"
	s.assign(llmtest.New(t,
		e2etest.Bash("sh test.sh; echo $CACHE_PASSWORD $NODE_ENV"),
		e2etest.Bash("echo $DATABASE_URL > leak.md"),
		e2etest.WriteFile("leak.md", "The password is "+password),
		e2etest.WriteFile("NOTES.md", note),
		e2etest.WriteFile("readme.md", "A second one.\n"),
	), "sandbox.env", list("DATABASE_URL", "CACHE_PASSWORD", "NODE_ENV=development"))
	s.Up()

	question := s.question(state.ApproveMerge)
	assert.Contains(t, question.Summary, "differs only in letter case from the new readme.md")
	assert.Contains(t, s.heard(1), "postgres://app:"+secrets.Mask+"@db/shop")
	assert.Contains(t, s.heard(1), "devpass123 development")
	assert.Contains(t, s.heard(2), "hold a secret")
	assert.Contains(t, s.heard(3), "holds a secret")
	s.Ooda("approve", question.ID)
	change := s.ended()
	assert.Equal(t, "NOTES.md\nreadme.md", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Equal(t, note, s.Read("NOTES.md"))
	s.toldNobody(change.ID, password)
}
