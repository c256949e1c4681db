package deps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/deps/depstest"
)

// newTree writes some files, and runs the tools on them with no sandbox. prepare is a script that makes the named lockfile.
func newTree(t *testing.T, files map[string]string, env []string, prepare, lockfile string) (Tree, Project) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	env = slices.Concat(os.Environ(), []string{"TMPDIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH") + ":" + os.Getenv("OODA_TEST_MANAGERS")}, env)
	tree := Tree{Dir: dir, Paths: slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(files)), lockfile))))}
	tree.Run = func(ctx context.Context, script string) (Output, error) {
		var stdout, stderr strings.Builder
		command := exec.CommandContext(ctx, "sh", "-c", script)
		command.Dir, command.Env, command.Stdout, command.Stderr = dir, env, &stdout, &stderr
		if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			return Output{}, err
		}
		return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}, nil
	}
	out, err := tree.Run(t.Context(), prepare)
	require.NoError(t, err)
	if out.Code == exitNotFound {
		t.Skip(out.Stderr)
	}
	require.Zero(t, out.Code, out.Stderr)
	projects, _ := Projects(tree)
	require.Len(t, projects, 1)
	return tree, projects[0]
}

func read(t *testing.T, tree Tree, name string) string {
	data, err := os.ReadFile(filepath.Join(tree.Dir, name))
	require.NoError(t, err)
	return string(data)
}

// find returns what is newer for each direct package as of a date, as "NAME VERSION: MINOR, MAJOR".
func find(t *testing.T, p Project, cutoff time.Time) (lines []string, updates []Update) {
	locked, err := p.Locked(t.Context())
	require.NoError(t, err)
	direct := slices.DeleteFunc(locked, func(p Package) bool { return !p.Direct })
	newer, err := p.FindNewer(t.Context(), direct, func(_ Package, r Release) bool { return !r.At.IsZero() && r.At.Before(cutoff) })
	require.NoError(t, err)
	for _, n := range newer {
		require.NoError(t, n.Err)
		lines = append(lines, fmt.Sprintf("%s %s: %s, %s", n.Name, n.Version, n.Minor.Version, n.Major.Version))
		if n.Major.Version != "" {
			updates = append(updates, Update{Package: n.Package, To: n.Major})
		} else if n.Minor.Version != "" {
			updates = append(updates, Update{Package: n.Package, To: n.Minor})
		}
	}
	return lines, updates
}

func apply(t *testing.T, p Project, cutoff time.Time, updates ...Update) (lines []string) {
	moved, err := p.Apply(t.Context(), updates, cutoff)
	require.NoError(t, err)
	for _, u := range moved {
		assert.NotZero(t, u.To.At, u.Name)
		lines = append(lines, fmt.Sprintf("%s %s to %s", u.Name, u.Version, u.To.Version))
	}
	return lines
}

func goShop(t *testing.T) (*depstest.Registry, Tree, Project) {
	r := depstest.New(t)
	for _, release := range []string{"tax v1.0.0", "tax v1.0.1", "tax/v2 v2.0.0", "tax/v3 v3.1.0", "tax/v3 v3.2.0-rc.1", "cents v0.1.0", "cents v0.1.1", "cents v0.1.2"} {
		module, version, _ := strings.Cut(release, " ")
		r.Publish("example.com/"+module, version, depstest.LongAgo, "package "+strings.Split(module, "/")[0]+"\n")
	}
	r.Publish("example.com/tax", "v1.1.0", depstest.LongAgo, "package tax\n", "example.com/cents v0.1.1")
	r.Publish("example.com/tax", "v1.2.0", time.Now(), "package tax\n")
	tree, p := newTree(t, map[string]string{
		"go.mod":  "module shop\n\ngo 1.21\n\nrequire (\n\texample.com/cents v0.1.0 // why\n\texample.com/tax v1.0.0\n)\n",
		"shop.go": "package shop\n\nimport (\n\t_ \"example.com/cents\"\n\t_ \"example.com/tax\"\n)\n\nconst home = \"example.com/tax\"\n",
	}, append(r.Env(), "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw"), "go mod tidy", "go.mod")
	return r, tree, p
}

func TestGo(t *testing.T) {
	t.Parallel()
	_, tree, p := goShop(t)
	cutoff := time.Now().Add(-time.Hour)
	lines, updates := find(t, p, cutoff)
	assert.Equal(t, []string{"example.com/cents v0.1.0: v0.1.2, ", "example.com/tax v1.0.0: v1.1.0, v3.1.0"}, lines)

	assert.Equal(t, []string{"example.com/tax v1.0.0 to v1.1.0", "example.com/cents v0.1.0 to v0.1.1"}, apply(t, p, cutoff, move(Go, "example.com/tax", "v1.0.0", "v1.1.0")))
	assert.Contains(t, read(t, tree, "go.mod"), "v0.1.1 // why")

	updates[1].Version = "v1.1.0"
	apply(t, p, cutoff, updates[1])
	assert.Contains(t, read(t, tree, "shop.go"), "_ \"example.com/tax/v3\"\n)\n\nconst home = \"example.com/tax\"")
	assert.NotContains(t, read(t, tree, "go.mod"), "tax v1")
}

func TestTheHostsModuleCacheDoesNotStandInForARegistry(t *testing.T) {
	t.Parallel()
	r, tree, _ := goShop(t)
	run := tree.Run
	tree.Run = func(ctx context.Context, script string) (Output, error) {
		return run(ctx, "export GOPROXY='off|file://"+r.Dir+"'\n"+script)
	}
	projects, _ := Projects(tree)
	answers, err := projects[0].Ask(t.Context(), []Query{{Package: Package{Name: "example.com/tax", Version: "v1.0.0"}}})
	require.NoError(t, err)
	assert.ErrorContains(t, answers[0].Err, "GOPROXY=off")
}

func TestAMissingToolIsNamed(t *testing.T) {
	tree, p := newTree(t, map[string]string{"go.mod": "module shop\n"}, []string{"PATH=" + t.TempDir()}, ":", "go.mod")
	_, err := p.Locked(t.Context())
	assert.EqualError(t, err, "go is not installed: put it on the worker's PATH")
	_, err = Scan(t.Context(), tree, []Project{p}, t.TempDir())
	assert.EqualError(t, err, "osv-scanner is not installed: put it on the worker's PATH")
}

func TestScan(t *testing.T) {
	depstest.NeedScanner(t)
	t.Parallel()
	r, tree, p := goShop(t)
	found, err := Scan(t.Context(), tree, []Project{p}, r.Dir)
	require.NoError(t, err)
	assert.Empty(t, found)

	r.Advise("TEST-1", "Go", "example.com/tax", "v1.0.1")
	r.Advise("TEST-2", "Go", "example.com/tax", "v1.1.0")
	r.Advise("TEST-3", "Go", "example.com/cents", "")
	found, err = Scan(t.Context(), tree, []Project{p}, r.Dir)
	require.NoError(t, err)
	const summary = "It trusts its input"
	assert.Equal(t, []Vulnerable{
		{Package{Go, ".", "example.com/cents", "v0.1.0", false}, []Advisory{{"TEST-3", summary, false}}, ""},
		{Package{Go, ".", "example.com/tax", "v1.0.0", false}, []Advisory{{"TEST-1", summary, true}, {"TEST-2", summary, true}}, "v1.1.0"},
	}, found)

	_, err = Scan(t.Context(), tree, []Project{p}, t.TempDir())
	assert.ErrorContains(t, err, "could not load db for Go")

	require.NoError(t, os.WriteFile(filepath.Join(tree.Dir, "yarn.lock"), nil, 0o644))
	_, err = Scan(t.Context(), tree, []Project{p, {Ecosystem: NPM, Lockfile: "yarn.lock"}}, r.Dir)
	assert.EqualError(t, err, "osv-scanner skipped yarn.lock")
}

// realRegistry is for tests whose packages have had few releases since their cutoff, so that the walk reaches it.
func realRegistry(t *testing.T) (cutoff time.Time) {
	if os.Getenv("OODA_TEST_REGISTRIES") == "" {
		t.Skip("needs the package registries: set OODA_TEST_REGISTRIES=1")
	}
	t.Parallel()
	return time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC)
}

func TestNPM(t *testing.T) {
	cutoff := realRegistry(t)
	manifest := func(ms, number string) string {
		return "\uFEFF{\r\n\t\"files\": [\"a\", \"b\"], \"workspaces\": [\"part\"],\r\n\t\"dependencies\": {\"ms\": \"" + ms + "\", \"is-number\": \"" + number + "\"}\r\n}"
	}
	part := `{"name": "part", "devDependencies": {"once": "^1.3.0"}}`
	tree, p := newTree(t, map[string]string{"package.json": manifest("~2.0.0", "^4.0.0"), "part/package.json": part},
		nil, `cp package.json top; cp part/package.json own; npm install --package-lock-only -w part -D once@1.3.1 wrappy@1.0.1
		mv top package.json; mv own part/package.json; npm install --package-lock-only`, "package-lock.json")
	lines, updates := find(t, p, cutoff)
	assert.Equal(t, []string{"is-number 4.0.0: , 7.0.0", "ms 2.0.0: 2.1.3, ", "once 1.3.1: 1.4.0, "}, lines)
	assert.Equal(t, []string{"is-number 4.0.0 to 7.0.0", "ms 2.0.0 to 2.1.3", "once 1.3.1 to 1.4.0"}, apply(t, p, cutoff, updates...))
	assert.Equal(t, manifest("~2.1.3", "^7.0.0"), read(t, tree, "package.json"))
	assert.Equal(t, part, read(t, tree, "part/package.json"))
	assert.Contains(t, read(t, tree, "package-lock.json"), `"once": "^1.3.0"`)

	fix := Update{Package: Package{NPM, ".", "wrappy", "1.0.1", false}, To: Release{Version: "1.0.2"}, Fixes: []string{"TEST-1"}}
	assert.Equal(t, []string{"wrappy 1.0.1 to 1.0.2"}, apply(t, p, cutoff, fix))
	require.NoError(t, p.Download(t.Context(), nil))
	assert.Equal(t, []bool{true, false}, []bool{p.locks("part"), p.locks("site")})
}

func TestNPMBehindAVersionManagersShim(t *testing.T) {
	cutoff := realRegistry(t)
	npm, err := exec.LookPath("npm")
	if err != nil {
		t.Skip(err)
	}
	shims := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(shims, "npm"), []byte("#!/bin/sh\nexec "+quote(npm)+" \"$@\"\n"), 0o755))
	_, p := newTree(t, map[string]string{"package.json": `{"dependencies": {"ms": "~2.0.0"}}`},
		[]string{"PATH=" + shims + ":" + os.Getenv("PATH")}, "npm install --package-lock-only", "package-lock.json")
	lines, _ := find(t, p, cutoff)
	assert.Equal(t, []string{"ms 2.0.0: 2.1.3, "}, lines)
}

func TestUV(t *testing.T) {
	cutoff := realRegistry(t)
	manifest := func(six, iniconfig string) string {
		return "[project]\nname = 'x'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['six" + six + "', 'docopt']\n[dependency-groups]\ndev = ['iniconfig" + iniconfig + "']\n"
	}
	apart := manifest("<1.16", "")
	tree, p := newTree(t, map[string]string{"pyproject.toml": manifest("==1.15.0", ">=0.1,<1"), "examples/old/pyproject.toml": apart}, nil, "uv lock", "uv.lock")
	lines, updates := find(t, p, cutoff)
	assert.Equal(t, []string{"docopt 0.6.2: , ", "iniconfig 0.1: , 1.1.1", "six 1.15.0: 1.16.0, "}, lines)
	assert.Equal(t, []string{"iniconfig 0.1 to 1.1.1", "six 1.15.0 to 1.16.0"}, apply(t, p, cutoff, updates...))
	assert.Equal(t, manifest("==1.16.0", ">=0.1,<2"), read(t, tree, "pyproject.toml"))
	assert.Equal(t, apart, read(t, tree, "examples/old/pyproject.toml"), "the lockfile is not this one's")
	require.NoError(t, p.Download(t.Context(), []Package{{Name: "six"}, {Name: "docopt"}}))
	installed, _ := filepath.Glob(filepath.Join(tree.Dir, ".venv/lib/*/site-packages/*.dist-info"))
	require.Len(t, installed, 1, "neither what is not new, nor what would have to be built")
	assert.Equal(t, "six-1.16.0.dist-info", filepath.Base(installed[0]))
}

func TestUVDownloadsWhatANewVersionNeedsThoughThatIsNotNew(t *testing.T) {
	realRegistry(t)
	const manifest = "[project]\nname = 'x'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['python-dateutil==2.8.2']\n" +
		"[dependency-groups]\ndocs = ['six==1.16.0', 'iniconfig==1.1.1']\n"
	tree, p := newTree(t, map[string]string{"pyproject.toml": manifest}, nil, "uv lock", "uv.lock")
	require.NoError(t, p.Download(t.Context(), []Package{{Name: "python-dateutil"}}))
	installed, _ := filepath.Glob(filepath.Join(tree.Dir, ".venv/lib/*/site-packages/*.dist-info"))
	require.Len(t, installed, 2)
	assert.Equal(t, "six-1.16.0.dist-info", filepath.Base(installed[1]))
}

func TestCargo(t *testing.T) {
	cutoff := realRegistry(t)
	manifest := func(version string) string {
		return "[package]\nname = 'x'\nversion = '0.1.0'\n[dependencies]\ncfg-if = { version = '" + version + "' } # why\nfnv = '1'\n"
	}
	apart := "[package]\nname = 'fuzz'\n[dependencies]\ncfg-if = '0.1'\n"
	tree, p := newTree(t, map[string]string{"Cargo.toml": manifest("0.1.9"), "src/lib.rs": "", "fuzz/Cargo.toml": apart},
		[]string{"CARGO_HOME=" + t.TempDir()}, "cargo update && cargo update fnv --precise 1.0.5", "Cargo.lock")
	lines, updates := find(t, p, cutoff)
	assert.Equal(t, []string{"cfg-if 0.1.10: , 1.0.0", "fnv 1.0.5: 1.0.7, "}, lines)
	assert.Equal(t, []string{"cfg-if 0.1.10 to 1.0.0", "fnv 1.0.5 to 1.0.7"}, apply(t, p, cutoff, updates...))
	assert.Equal(t, manifest("1.0.0"), read(t, tree, "Cargo.toml"))
	assert.Equal(t, apart, read(t, tree, "fuzz/Cargo.toml"), "the lockfile is not this one's")
}

func TestCargoMovesWhatIsInAnUpdatesWay(t *testing.T) {
	cutoff := realRegistry(t)
	_, p := newTree(t, map[string]string{"Cargo.toml": "[package]\nname = 'x'\nversion = '0.1.0'\n[dependencies]\nonce_cell = '1'\nthread_local = '1'\n", "src/lib.rs": ""},
		[]string{"CARGO_HOME=" + t.TempDir()}, "cargo update && cargo update thread_local --precise 1.0.1 && cargo update once_cell --precise 1.2.0", "Cargo.lock")
	moved := apply(t, p, cutoff, move(Cargo, "thread_local", "1.0.1", "1.1.3"))
	require.Len(t, moved, 2)
	assert.Equal(t, "thread_local 1.0.1 to 1.1.3", moved[0])
	assert.Contains(t, moved[1], "once_cell 1.2.0 to ")
}

func TestUVNamesABuildRequirementThatItsRangeKeepsBack(t *testing.T) {
	realRegistry(t)
	_, p := newTree(t, map[string]string{"pyproject.toml": `[project]
name = 'x'
version = '1'
requires-python = '>=3.9'
[build-system]
requires = ['flit_core >=2,<3', 'wheel', 'six<99', 'our-own<2']
[tool.uv]
package = false
sources.our_own = {path = 'own'}
`}, nil, "uv lock", "uv.lock")
	updates, err := p.FindBuildUpdates(t.Context())
	require.NoError(t, err)
	require.Len(t, updates, 1)
	assert.Equal(t, "flit-core >=2,<3", updates[0].Name+" "+updates[0].Version)
	assert.Positive(t, Compare(updates[0].To.Version, "3"))
}
