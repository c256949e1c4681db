package git_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

func lfsID(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func lfsPointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", lfsID(content), len(content))
}

// serveLFS answers the batch API and basic transfers from objects, and passes the rest to git.
func serveLFS(objects *sync.Map, backend http.Handler) http.HandlerFunc {
	type link struct {
		Href string `json:"href"`
	}
	var batch struct {
		Operation string `json:"operation"`
		Objects   []struct {
			ID      string          `json:"oid"`
			Size    int             `json:"size"`
			Actions map[string]link `json:"actions"`
		} `json:"objects"`
	}
	return func(w http.ResponseWriter, r *http.Request) {
		id, batch := path.Base(r.URL.Path), batch
		content, found := objects.Load(id)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.HasPrefix(r.URL.Path, "/app.git/info/lfs/"):
			backend.ServeHTTP(w, r)
		case id == "batch":
			_ = json.NewDecoder(r.Body).Decode(&batch)
			for i, object := range batch.Objects {
				batch.Objects[i].Actions = map[string]link{batch.Operation: {"http://" + r.Host + "/app.git/info/lfs/" + object.ID}}
			}
			w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
			_ = json.NewEncoder(w).Encode(batch)
		case r.Method == http.MethodPut:
			objects.Store(id, string(must(io.ReadAll(r.Body))))
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case content == "":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = fmt.Fprint(w, content)
		}
	}
}

func TestLFSOverHTTP(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	ctx, root, ran := t.Context(), gittest.At(t, t.TempDir()), filepath.Join(t.TempDir(), "ran")
	app := gittest.New(t, gittest.Files{
		".gitattributes": "*.bin filter=lfs -text\n", "a.bin": lfsPointer("first"),
		".lfsconfig": fmt.Sprintf("[lfs]\nurl = file:///elsewhere\n[lfs \"extension.x\"]\nclean = touch %[1]s\nsmudge = touch %[1]s\n", ran),
	})
	root.Git("clone", "--bare", "--config=http.receivepack=true", app.Dir, "app")
	var objects sync.Map
	remote := serve(t, serveLFS(&objects, &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root.Dir, "GIT_HTTP_EXPORT_ALL=1"}}))

	b := newBench(t, nil)
	b.base = app.Head()
	require.NoError(t, b.Fetch(ctx, remote, b.base))
	require.ErrorAs(t, b.Complete(ctx, remote, b.base), new(*git.IncompleteError))
	objects.Store(lfsID("first"), "")
	require.ErrorAs(t, b.Complete(ctx, remote, b.base), new(*fault.Wait))
	objects.Store(lfsID("first"), "first")
	require.NoError(t, b.Complete(ctx, remote, b.base))
	b.restore(nil, false)
	require.Equal(t, "first", b.tree.Read("a.bin"))

	head := b.commit(b.edit(gittest.Files{"b.bin": "second"}), "")
	require.True(t, must(b.Push(ctx, remote, head, "auto/x")))
	require.Equal(t, lfsPointer("second"), string(must(b.ReadFile(ctx, head, "b.bin", 1000))))
	uploaded, _ := objects.Load(lfsID("second"))
	require.Equal(t, "second", uploaded)
	require.NoFileExists(t, ran)
}
