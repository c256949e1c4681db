package deps

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersionsAreOrderedAsTheirEcosystemsDo(t *testing.T) {
	for _, ascending := range [][]string{
		{"v0.0.0-20190101000000-abcdefabcdef", "v0.0.0-20200101000000-012345012345", "v0.9.0", "v0.10.0", "v2.0.0+incompatible"},
		{"1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1", "1.0.0", "1.0.1"},
		{"2.0a1", "2.0rc1", "2.0", "2.0.post1", "2.0.0.1", "2024.2.2"},
	} {
		for i := range ascending[1:] {
			assert.Negative(t, Compare(ascending[i], ascending[i+1]), ascending[i])
			assert.Positive(t, Compare(ascending[i+1], ascending[i]), ascending[i])
		}
	}
	assert.Zero(t, Compare("v1.2", "1.2.0+build"))
}

func move(ecosystem Ecosystem, name, from, to string) Update {
	return Update{Package: Package{Ecosystem: ecosystem, Dir: ".", Name: name, Version: from, Direct: true}, To: Release{Version: to}}
}

func TestBelowOneAMinorIsAMajor(t *testing.T) {
	for versions, major := range map[[2]string]bool{
		{"1.2.3", "1.9.0"}: false, {"1.2.3", "2.0.0"}: true, {"0.3.1", "0.3.9"}: false, {"0.3.1", "0.4.0"}: true, {"v0.9.0", "v1.0.0"}: true,
	} {
		assert.Equal(t, major, move(NPM, "a", versions[0], versions[1]).Major(), versions)
	}
}

func TestARangeKeepsItsKind(t *testing.T) {
	const ruledOut = "ruled out"
	for _, c := range []struct {
		ecosystem                Ecosystem
		versions, from, to, want string
	}{
		{NPM, "^1.2.3", "1.2.3", "1.9.0", "^1.2.3"},
		{NPM, "^1.2.3", "1.2.3", "2.1.0", "^2.1.0"},
		{NPM, "^0.2.3", "0.2.3", "0.3.0", "^0.3.0"},
		{NPM, "^0.0.3", "0.0.3", "0.0.4", "^0.0.4"},
		{NPM, "^0", "0.2.3", "0.3.0", "^0"},
		{NPM, "~1.2.3", "1.2.3", "1.3.1", "~1.3.1"},
		{NPM, "1.2.3", "1.2.3", "1.2.4", "1.2.4"},
		{NPM, "1.x", "1.2.3", "2.1.0", "2.x"},
		{NPM, "1.2.x", "1.2.3", "1.4.1", "1.4.x"},
		{NPM, "1", "1.2.3", "1.4.1", "1"},
		{NPM, "*", "1.2.3", "2.1.0", "*"},
		{NPM, "latest", "1.2.3", "2.1.0", "latest"},
		{NPM, "^1.0.0-beta.1", "1.0.0-beta.1", "2.0.0", "^2.0.0"},
		{NPM, "^1 || ^2", "2.0.0", "3.1.0", "^1 || ^2 || ^3.1.0"},
		{NPM, ">=1.0.0 <2.0.0", "1.2.3", "2.1.0", ">=1.0.0 <3.0.0"},
		{NPM, ">=1.0.0 <1.4", "1.2.3", "1.5.0", ruledOut},
		{NPM, "1.0.0 - 1.4.0", "1.2.3", "1.3.0", "1.0.0 - 1.4.0"},
		{NPM, "1.0.0 - 1.4.0", "1.2.3", "1.5.0", ruledOut},
		{NPM, "^3.0.0", "1.2.3", "2.0.0", "^3.0.0"},
		{Cargo, "1.0.4", "1.0.4", "1.2.0", "1.0.4"},
		{Cargo, "0.4", "0.4.8", "1.0.19", "1.0"},
		{Cargo, "=1.0.4", "1.0.4", "1.0.5+extra", "=1.0.5"},
		{Cargo, "0.4.*", "0.4.8", "0.5.1", "0.5.*"},
		{PyPI, "==1.15", "1.15", "1.15.1", "==1.15.1"},
		{PyPI, "== 1.15.*", "1.15.2", "1.17.0", "== 1.17.*"},
		{PyPI, "~=2.25", "2.25.1", "2.32.5", "~=2.25"},
		{PyPI, "~=2.25.0", "2.25.1", "2.32.5", "~=2.32.5"},
		{PyPI, ">=2.5, <3", "2.10", "3.20", ">=2.5, <4"},
		{PyPI, ">=0.2,<=0.3.5", "0.3.5", "0.4.1", ">=0.2,<0.5.0"},
		{PyPI, ">=2,!=2.7.0", "2.6.0", "2.7.0", ruledOut},
	} {
		got, err := widen(c.versions, move(c.ecosystem, "a", c.from, c.to))
		if err != nil {
			got = ruledOut
		}
		assert.Equal(t, c.want, got, "%s %s to %s", c.ecosystem, c.versions, c.to)
	}
}

func TestAManifestKeepsEveryOtherByte(t *testing.T) {
	cargo := func(version string) string {
		return "[package]\r\nversion = \"0.4\"\r\n[dependencies]\r\nitoa   = '" + version + "' # 0.4 is fast\r\nother = \"0.4\"\r\n" +
			"fast = { package = \"itoa\", version = \"" + version + "\" }\r\n[target.'cfg(unix)'.dev-dependencies.itoa]\r\nversion = \"" + version + "\"\r\n"
	}
	got, err := widenTOML(cargo("0.4"), cargoRequirements(tomlStrings(cargo("0.4"))), []Update{move(Cargo, "itoa", "0.4.8", "1.0.1")})
	require.NoError(t, err)
	assert.Equal(t, cargo("1.0"), got)

	python := func(version string) string {
		return `[project]
description = "py-yaml==5.1"
dependencies = [
  "Py_YAML[c] ==` + version + ` ; python_version >= '3.9'",  # why
  "py-yaml-extra==5.1",
]
[dependency-groups]
dev = [{include-group = "x"}, "py.yaml==` + version + `", " py-yaml ( >=5, ==` + version + `, )"]
`
	}
	got, err = widenTOML(python("5.1"), pythonRequirements(tomlStrings(python("5.1"))), []Update{move(PyPI, "py-yaml", "5.1", "5.4.1")})
	require.NoError(t, err)
	assert.Equal(t, python("5.4.1"), got)
}

func TestProjectsAreTheRepositorysOwn(t *testing.T) {
	projects, unlocked := Projects(Tree{Paths: []string{
		"go.mod", "tools/go.mod", "testdata/go.mod", "web/package.json", "web/yarn.lock", "web/ui/package.json", "docs/requirements.txt", "vendor/a/Cargo.toml", "examples/a/setup.py",
	}})
	require.Len(t, projects, 3)
	assert.Equal(t, "tools", projects[1].Dir())
	assert.True(t, slices.ContainsFunc(projects, func(p Project) bool { return p.Lockfile == "web/yarn.lock" && p.Manager == nil }))
	assert.Equal(t, []string{"docs/requirements.txt"}, unlocked)
}

func TestOnePackageThatARegistryLacksHidesNoOther(t *testing.T) {
	for _, printed := range []string{"E404 'gone@*' is not in this registry", "E404"} {
		var answered, failed []string
		err := askInBatches([]string{"one", "two", "gone", "four"}, npmUnknown, func(names []string) error {
			if slices.Contains(names, "gone") {
				return &Refusal{Output: printed}
			}
			answered = append(answered, names...)
			return nil
		}, func(name string, _ error) { failed = append(failed, name) })
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"one", "two", "four"}, answered)
		assert.Equal(t, []string{"gone"}, failed)
	}
}
