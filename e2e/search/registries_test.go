package search_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

// release is a package whose value is a number of its own plus that of the package that it needs, if any.
type release struct {
	name, version string
	value         int
	needs         string
}

// library has no lockfile, and needs top and calm from a registry that the test fills. Its test expects top's value to be 1.
type library struct {
	files   gittest.Files
	sandbox config.Sandbox // what opens the registry to it
	publish func(release)
}

// firstReleases make the library green, with deep and deeper as indirect dependencies.
func (l library) firstReleases() {
	for _, r := range []release{{"top", "1.0.0", 0, "deep"}, {"deep", "1.0.0", 1, ""}, {"calm", "1.0.0", 0, "deeper"}, {"deeper", "1.0.0", 0, ""}} {
		l.publish(r)
	}
}

// laterReleases move every package, and one of them changes its value.
func (l library) laterReleases(guilty string) {
	for _, r := range []release{{"top", "1.1.0", 0, "deep"}, {"deep", "1.1.0", 1, ""}, {"calm", "1.1.0", 0, "deeper"}, {"deeper", "1.1.0", 0, ""}} {
		if r.name == guilty {
			r.value++
		}
		l.publish(r)
	}
}

func needs(t *testing.T, program string) {
	testenv.NeedLong(t)
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

func npmLibrary(t *testing.T) library {
	needs(t, "npm")
	var mu sync.Mutex
	served, versions := map[string][]byte{}, map[string]map[string]json.RawMessage{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if data, ok := served[r.URL.Path]; ok {
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write(data)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	publish := func(r release) {
		mu.Lock()
		defer mu.Unlock()
		tarball, needed, code := fmt.Sprintf("/%s-%s.tgz", r.name, r.version), "", fmt.Sprint("module.exports = ", r.value)
		if r.needs != "" {
			needed, code = fmt.Sprintf(`%q: "^1.0.0"`, r.needs), fmt.Sprintf("%s + require(%q)", code, r.needs)
		}
		manifest := fmt.Sprintf(`{"name": %q, "version": %q, "dependencies": {%s}, "dist": {"tarball": %q}}`, r.name, r.version, needed, server.URL+tarball)
		if versions[r.name] == nil {
			versions[r.name] = map[string]json.RawMessage{}
		}
		versions[r.name][r.version] = json.RawMessage(manifest)
		all, err := json.Marshal(versions[r.name])
		require.NoError(t, err)
		served["/"+r.name] = fmt.Appendf(nil, `{"name": %q, "dist-tags": {"latest": %q}, "versions": %s}`, r.name, r.version, all)
		served[tarball] = tarOf(t, gittest.Files{"package/package.json": manifest, "package/index.js": code})
	}
	return library{publish: publish, sandbox: config.Sandbox{ForwardPorts: []int{server.Listener.Addr().(*net.TCPAddr).Port}}, files: gittest.Files{
		".npmrc":       "registry=" + server.URL + "\nupdate-notifier=false\n",
		"package.json": "{\n    \"name\": \"lib\",\n    \"dependencies\": {\n        \"top\": \"^1.0.0\",\n        \"calm\": \"^1.0.0\"\n    }\n}\n",
		"a.test.js":    "require('node:test')('test_a', () => require('node:assert').equal(require('top'), 1))\n",
	}}
}

func tarOf(t *testing.T, files gittest.Files) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for name, text := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return data.Bytes()
}

func write(t *testing.T, dir string, files gittest.Files) {
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

// wheelLibrary takes a manifest in which %s stands for the folder of wheels.
func wheelLibrary(t *testing.T, file, manifest string) library {
	needs(t, "python3")
	dir := t.TempDir()
	publish := func(r release) {
		info, needed, code := fmt.Sprintf("%s-%s.dist-info/", r.name, r.version), "", fmt.Sprint("value = ", r.value)
		if r.needs != "" {
			needed, code = "Requires-Dist: "+r.needs+"\n", fmt.Sprintf("import %s\n%s + %[1]s.value", r.needs, code)
		}
		var data bytes.Buffer
		wheel := zip.NewWriter(&data)
		for name, text := range (gittest.Files{
			r.name + ".py": code, info + "RECORD": "", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			info + "METADATA": fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", r.name, r.version, needed),
		}) {
			entry, err := wheel.Create(name)
			require.NoError(t, err)
			_, err = entry.Write([]byte(text))
			require.NoError(t, err)
		}
		require.NoError(t, wheel.Close())
		write(t, dir, gittest.Files{fmt.Sprintf("%s-%s-py3-none-any.whl", r.name, r.version): data.String()})
	}
	return library{publish: publish, sandbox: config.Sandbox{ReadPaths: []string{dir}}, files: gittest.Files{
		file:          fmt.Sprintf(manifest, dir),
		"test_lib.py": "import top, unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.assertEqual(top.value, 1)\n",
	}}
}

func pipLibrary(t *testing.T) library {
	return wheelLibrary(t, "requirements.txt", "--no-index\n--find-links %s\ntop>=1\ncalm\n")
}

func uvLibrary(t *testing.T) library {
	needs(t, "uv")
	return wheelLibrary(t, "pyproject.toml", "[project]\nname = 'lib'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['top>=1', 'calm']\n\n[tool.uv]\nno-index = true\nfind-links = ['%s']\n")
}

func cargoLibrary(t *testing.T) library {
	needs(t, "cargo")
	dir := t.TempDir()
	const manifest = "[package]\nname = %q\nversion = %q\nedition = \"2021\"\n\n[dependencies]\n"
	publish := func(r release) {
		needed, value := "", fmt.Sprint(r.value)
		if r.needs != "" {
			needed, value = r.needs+" = \"1\"\n", value+" + "+r.needs+"::VALUE"
		}
		write(t, filepath.Join(dir, r.name+"-"+r.version), gittest.Files{
			"Cargo.toml": fmt.Sprintf(manifest, r.name, r.version) + needed, "src/lib.rs": "pub const VALUE: i32 = " + value + ";",
			".cargo-checksum.json": fmt.Sprintf(`{"files": {}, "package": %q}`, strings.Repeat("0", 64)),
		})
	}
	return library{publish: publish, sandbox: config.Sandbox{ReadPaths: []string{dir}}, files: gittest.Files{
		".cargo/config.toml": fmt.Sprintf("[source.crates-io]\nreplace-with = \"folder\"\n[source.folder]\ndirectory = %q\n", dir),
		"Cargo.toml":         fmt.Sprintf(manifest, "lib", "1.0.0") + "top = \"1\"\ncalm = \"1\"\n\n[lib]\ndoctest = false\n",
		"src/lib.rs":         "#[test]\nfn test_a() { assert_eq!(top::VALUE, 1) }\n",
	}}
}
