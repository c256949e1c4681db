package deps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/deps/depstest"
)

// fixOf scans a project that has one vulnerable package, and returns the update that mends it.
func fixOf(t *testing.T, tree Tree, p Project, database string) Update {
	found, err := Scan(t.Context(), tree, []Project{p}, database)
	require.NoError(t, err)
	require.Len(t, found, 1)
	answers, err := p.FindFixes(t.Context(), found)
	require.NoError(t, err)
	require.NoError(t, answers[0].Err)
	return Update{Package: found[0].Package, To: answers[0].Release, Fixes: []string{found[0].Advisories[0].ID}}
}

func assertClean(t *testing.T, tree Tree, p Project, database string) {
	found, err := Scan(t.Context(), tree, []Project{p}, database)
	require.NoError(t, err)
	assert.Empty(t, found)
}

func TestAFixThatWasWithdrawnGivesWayToTheNextRelease(t *testing.T) {
	t.Parallel()
	r, _, p := goShop(t)
	r.Publish("example.com/tax", "v1.0.3", depstest.LongAgo, "package tax\n")
	for fixed, want := range map[string]string{"v1.0.1": "v1.0.1", "v1.0.2": "v1.0.3", "v1.3.0": ""} {
		answers, err := p.FindFixes(t.Context(), []Vulnerable{{Package: Package{Go, ".", "example.com/tax", "v1.0.0", true}, Fixed: fixed}})
		require.NoError(t, err)
		assert.Equal(t, want, answers[0].Version, fixed)
	}
}

func TestUVMendsAnIndirectPackage(t *testing.T) {
	depstest.NeedScanner(t)
	cutoff, r := realRegistry(t), depstest.New(t)
	const manifest = "[project]\nname = 'x'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['python-dateutil==2.8.2']\n"
	tree, p := newTree(t, map[string]string{"pyproject.toml": manifest}, nil, "uv lock --upgrade-package six==1.14.0", "uv.lock")
	r.Advise("TEST-1", "PyPI", "six", "1.15.0")
	assert.Equal(t, []string{"six 1.14.0 to 1.15.0"}, apply(t, p, cutoff, fixOf(t, tree, p, r.Dir)))
	assert.Equal(t, manifest, read(t, tree, "pyproject.toml"))
	assertClean(t, tree, p, r.Dir)
}

func TestCargoMendsAnIndirectCrate(t *testing.T) {
	depstest.NeedScanner(t)
	cutoff, r := realRegistry(t), depstest.New(t)
	const manifest = "[package]\nname = 'x'\nversion = '0.1.0'\n[dependencies]\nthread_local = '=1.0.1'\n"
	tree, p := newTree(t, map[string]string{"Cargo.toml": manifest, "src/lib.rs": ""},
		[]string{"CARGO_HOME=" + t.TempDir()}, "cargo update && cargo update lazy_static --precise 1.2.0", "Cargo.lock")
	r.Advise("TEST-1", "crates.io", "lazy_static", "1.3.0")
	assert.Equal(t, []string{"lazy_static 1.2.0 to 1.3.0"}, apply(t, p, cutoff, fixOf(t, tree, p, r.Dir)))
	assert.Equal(t, manifest, read(t, tree, "Cargo.toml"))
	assertClean(t, tree, p, r.Dir)
}

func TestUVTakesNoOtherCopyBackForAFix(t *testing.T) {
	cutoff := realRegistry(t)
	_, p := newTree(t, map[string]string{"pyproject.toml": `[project]
name = 'x'
version = '1'
requires-python = '>=3.9'
dependencies = ["six<1.16; sys_platform == 'win32'", "six; sys_platform != 'win32'"]
`}, nil, `uv lock -P "six==1.14.0; sys_platform == 'win32'" -P "six==1.16.0; sys_platform != 'win32'"`, "uv.lock")
	fix := Update{Package: Package{PyPI, ".", "six", "1.14.0", false}, To: Release{Version: "1.15.0"}, Fixes: []string{"TEST-1"}}
	assert.Equal(t, []string{"six 1.14.0 to 1.15.0"}, apply(t, p, cutoff, fix))
	assert.Equal(t, []string{"six 1.15.0", "six 1.16.0"}, lockedBy(t, p))
}

func TestNPMMendsACopyBesideOneThatIsYoungerThanTheFix(t *testing.T) {
	cutoff := realRegistry(t)
	_, p := newTree(t, map[string]string{"package.json": `{"dependencies": {"humanize-ms": "1.2.0"}}`}, nil,
		"npm install --package-lock-only --install-strategy nested --before 2016-09-01 && npm install --package-lock-only --save-exact ms@2.1.2", "package-lock.json")
	old := Package{NPM, ".", "ms", "0.7.1", false}
	fixes, err := p.FindFixes(t.Context(), []Vulnerable{{Package: old, Fixed: "0.7.2"}})
	require.NoError(t, err)
	require.Contains(t, lockedBy(t, p), "ms 0.7.1")
	assert.Equal(t, []string{"ms 0.7.1 to 0.7.3"}, apply(t, p, cutoff, Update{Package: old, To: fixes[0].Release, Fixes: []string{"TEST-1"}}))
	assert.Contains(t, lockedBy(t, p), "ms 2.1.2")
}

func TestCargoTakesNoOtherCopyBackForAMajor(t *testing.T) {
	cutoff := realRegistry(t)
	_, p := newTree(t, map[string]string{"Cargo.toml": "[package]\nname = 'x'\nversion = '0.1.0'\n[dependencies]\ncfg-if = '0.1'\nlog = '=0.4.14'\n", "src/lib.rs": ""},
		[]string{"CARGO_HOME=" + t.TempDir()}, "cargo update && cargo update cfg-if@1 --precise 1.0.1", "Cargo.lock")
	assert.Equal(t, []string{"cfg-if 0.1.10 to 1.0.1"}, apply(t, p, cutoff, move(Cargo, "cfg-if", "0.1.10", "1.0.0")))
}

func TestAnUpdateThatTakesAnotherCopyBackIsRefused(t *testing.T) {
	six := func(version string) Package { return Package{PyPI, ".", "six", version, false} }
	fix := Update{Package: six("1.14.0"), To: Release{Version: "1.15.0"}, Fixes: []string{"TEST-1"}}
	_, err := movesBetween([]Package{six("1.14.0"), six("1.16.0")}, []Package{six("1.15.0")}, []Update{fix})
	assert.EqualError(t, err, "it would take another copy of six back from 1.16.0")
}

func lockedBy(t *testing.T, p Project) (lines []string) {
	locked, err := p.Locked(t.Context())
	require.NoError(t, err)
	for _, pkg := range locked {
		lines = append(lines, pkg.Name+" "+pkg.Version)
	}
	return lines
}
