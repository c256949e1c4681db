package deps

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func setsOf(newer ...Newer) (sets []string) {
	for _, set := range Together(newer) {
		var names []string
		for _, u := range set {
			names = append(names, u.Name)
		}
		sets = append(sets, strings.Join(names, " "))
	}
	return sets
}

func major(name, from, to string) Newer {
	return Newer{Package: Package{Ecosystem: NPM, Dir: ".", Name: name, Version: from}, Major: Release{Version: to}}
}

func TestPackagesOfOneProjectMoveTogether(t *testing.T) {
	elsewhere := major("@a/cli", "7.0.0", "8.1.0")
	elsewhere.Dir = "web"
	assert.Equal(t, []string{"@a/core @a/parser", "@b/core", "@a/apart", "@a/cli", "prost prost-types", "@types/a", "@types/b"}, setsOf(
		major("@a/core", "7.2.0", "8.1.0"), major("@b/core", "7.2.0", "8.1.0"), major("@a/apart", "7.0.0", "8.0.0"), major("@a/parser", "7.1.0", "8.1.0"), elsewhere,
		major("prost", "0.11.0", "0.13.1"), major("prost-types", "0.11.2", "0.13.1"), major("prost-current", "0.13.1", ""),
		major("@types/a", "1.0.0", "2.0.0"), major("@types/b", "1.0.0", "2.0.0"),
	))
}

func TestPeersMoveTogetherOnlyIfTheyMustAndCan(t *testing.T) {
	for ranges, sets := range map[[2]string]int{
		{"^1", "^2"}: 1, {"^1", "^1 || ^2"}: 1, {">=1", ">=2"}: 1, {"", "^2"}: 1,
		{"", ""}: 2, {">=1", ">=1"}: 2, {"^1", "^1"}: 2,
	} {
		plugin := major("plugin", "4.0.0", "5.0.0")
		plugin.Peers = Peers{Locked: map[string]string{"host": ranges[0]}, Latest: map[string]string{"host": ranges[1]}}
		assert.Len(t, setsOf(major("host", "1.2.0", "2.1.0"), plugin), sets, ranges)
	}
}

func TestNPMMovesPeersTogether(t *testing.T) {
	realRegistry(t)
	manifest := func(keywords, ajv string) string {
		return `{"name": "part", "dependencies": {"ajv-keywords": "` + keywords + `", "ajv": "` + ajv + `"}}`
	}
	for file, top := range map[string]string{"package.json": "", "part/package.json": `{"workspaces": ["part"]}`} {
		files := map[string]string{"package.json": top}
		files[file] = manifest("^3.5.2", "6.12.6")
		tree, p := newTree(t, files, nil, "npm install --package-lock-only", "package-lock.json")
		answers, err := p.Ask(t.Context(), []Query{{Package: Package{Name: "ajv-keywords"}}})
		require.NoError(t, err)
		assert.Equal(t, "^6.9.1", answers[0].Peers.Locked["ajv"])
		assert.False(t, admits(NPM, answers[0].Peers.Latest["ajv"], "6.12.6"))

		moved := apply(t, p, time.Now(), move(NPM, "ajv", "6.12.6", "8.12.0"), move(NPM, "ajv-keywords", "3.5.2", "5.1.0"))
		assert.Equal(t, []string{"ajv 6.12.6 to 8.12.0", "ajv-keywords 3.5.2 to 5.1.0"}, moved[:2])
		assert.Equal(t, manifest("^5.1.0", "8.12.0"), read(t, tree, file))
	}
}
