// Package depstest makes a registry of Go modules and a database of advisories in folders, for tests.
package depstest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// LongAgo is a date of release that is old enough by any rule.
var LongAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// Registry is a folder that Go takes for a module proxy, and osv-scanner for its databases.
type Registry struct {
	Dir        string
	t          testing.TB
	advisories map[string]map[string]string // by ecosystem, then by file
}

// New makes one with no module and no advisory.
func New(t testing.TB) *Registry {
	r := &Registry{Dir: t.TempDir(), t: t, advisories: map[string]map[string]string{}}
	for _, ecosystem := range []string{"Go", "npm", "PyPI", "crates.io"} {
		r.advisories[ecosystem] = map[string]string{}
		r.write("osv-scanner/"+ecosystem+"/all.zip", r.zip(nil))
	}
	return r
}

// Env has Go use this registry and no other.
func (r *Registry) Env() []string {
	return []string{"GOPROXY=" + (&url.URL{Scheme: "file", Path: r.Dir}).String(), "GOSUMDB=off", "GOTOOLCHAIN=local"}
}

// Publish adds a release with one source file. With the zero time it has no date. Each of needs is "MODULE VERSION".
func (r *Registry) Publish(module, version string, at time.Time, source string, needs ...string) {
	mod, dir := "module "+module+"\n\ngo 1.21\n", module+"/@v/"
	for _, needed := range needs {
		mod += "require " + needed + "\n"
	}
	info := fmt.Sprintf(`{"Version": %q, "Time": %q}`, version, at.Format(time.RFC3339))
	listed, _ := os.ReadFile(filepath.Join(r.Dir, dir, "list"))
	r.write(dir+"list", string(listed)+version+"\n")
	r.write(dir+version+".mod", mod)
	r.write(dir+version+".info", info)
	r.write(dir+version+".zip", r.zip(map[string]string{module + "@" + version + "/go.mod": mod, module + "@" + version + "/source.go": source}))
}

// Advise adds an advisory on all versions of a package below the fixed one, or with none, on all.
func (r *Registry) Advise(id, ecosystem, name, fixed string) {
	events := `{"introduced": "0"}`
	if fixed != "" {
		events += fmt.Sprintf(`, {"fixed": %q}`, strings.TrimPrefix(fixed, "v"))
	}
	r.advisories[ecosystem][id+".json"] = fmt.Sprintf(`{"id": %q, "modified": "2020-01-01T00:00:00Z", "summary": "It trusts its input",
		"affected": [{"package": {"ecosystem": %q, "name": %q}, "ranges": [{"type": "SEMVER", "events": [%s]}]}]}`, id, ecosystem, name, events)
	r.write("osv-scanner/"+ecosystem+"/all.zip", r.zip(r.advisories[ecosystem]))
}

// Tidy returns some files of a module, with go.mod and go.sum as `go mod tidy` leaves them.
func (r *Registry) Tidy(files map[string]string) map[string]string {
	dir := r.t.TempDir()
	for name, text := range files {
		require.NoError(r.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	tidy := exec.Command("go", "mod", "tidy")
	tidy.Dir, tidy.Env = dir, append(append(os.Environ(), r.Env()...), "GOMODCACHE="+r.t.TempDir(), "GOFLAGS=-modcacherw")
	printed, err := tidy.CombinedOutput()
	require.NoError(r.t, err, string(printed))
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(r.t, err)
		files[name] = string(text)
	}
	return files
}

// NeedScanner skips a test unless osv-scanner is installed.
func NeedScanner(t testing.TB) {
	if _, err := exec.LookPath("osv-scanner"); err != nil {
		t.Skip("needs osv-scanner on the PATH")
	}
}

func (r *Registry) write(name, text string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.Dir, name)), 0o755))
	require.NoError(r.t, os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o644))
}

func (r *Registry) zip(files map[string]string) string {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for name, text := range files {
		file, err := archive.Create(name)
		require.NoError(r.t, err)
		_, err = file.Write([]byte(text))
		require.NoError(r.t, err)
	}
	require.NoError(r.t, archive.Close())
	return zipped.String()
}
