package deps_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func installed(tracked, made files) deps.Versions {
	maps.Copy(made, tracked)
	return deps.ReadInstalled(made.fs(), fstest.MapFS{}, slices.Sorted(maps.Keys(tracked)))
}

func names(versions deps.Versions) (all []string) {
	for _, p := range versions {
		all = append(all, strings.Join(append([]string{p.Installer, p.Dir, p.Name, p.Version}, p.NeededBy...), " "))
	}
	return all
}

func TestOnlyWhatARegistryGaveAndNoLockfileDecidedIsRecorded(t *testing.T) {
	const site = ".venv/lib/python3.12/site-packages/"
	got := installed(files{"setup.py": "", "web/package.json": "", "app/package.json": "", "app/package-lock.json": ""}, files{
		".venv/pyvenv.cfg":                         "home = /usr\n",
		site + "Flask_Cors-4.0.dist-info/METADATA": "Requires-Dist: Zope.Event (>=1)\n",
		site + "zope_event-5.0.dist-info/METADATA": "",
		site + "own-0.1.dist-info/direct_url.json": "{}",
		site + "odd-1\",\"evil.dist-info/METADATA": "",
		"app/node_modules/.package-lock.json":      `{"packages": {"node_modules/a": {"version": "1.0.0"}}}`,
		"web/node_modules/.package-lock.json": `{"packages": {"node_modules/@s/a": {"version": "1.0.0"}, "node_modules/@s/a/node_modules/b": {"version": "2.0.0"},
			"node_modules/alias": {"name": "b", "version": "1.0.0"}, "node_modules/link": {"link": true}, "lib": {"version": "1.0.0"},
			"node_modules/cloned": {"version": "1.0.0", "resolved": "git+ssh://example.com/a"}}}`,
	})
	assert.Equal(t, []string{"pip . flask-cors 4.0", "pip . zope-event 5.0 flask-cors", "npm web @s/a 1.0.0", "npm web b 2.0.0"}, names(got))
}

func TestWhatHasMoved(t *testing.T) {
	of := func(list string) (v deps.Versions) {
		for word := range strings.FieldsSeq(list) {
			name, version, _ := strings.Cut(word, "@")
			v = append(v, deps.Installed{Name: name, Version: version})
		}
		return v
	}
	before, after := of("a@1.0 b@1.0 b@2.0 gone@1.0 same@1.0"), of("a@2.0 b@1.1 b@2.1 new@1.0 same@1.0")
	moved := []state.Release{{Name: "a", From: "1.0", To: "2.0"}, {Name: "b", From: "1.0", To: "1.1"}, {Name: "b", From: "2.0", To: "2.1"}}
	assert.Equal(t, moved, before.Moved(after, false))
	assert.Equal(t, append(moved, state.Release{Name: "gone", From: "1.0"}), before.Moved(after, true), "a setup that failed may not have reached it")
}

// TestAPinKeepsTheLayout marks in each manifest what the pin «removes» and ‹adds›.
func TestAPinKeepsTheLayout(t *testing.T) {
	const direct, indirect = "", "mid"
	for name, c := range map[string]struct{ installer, neededBy, file, text string }{
		"a bare requirement":  {"pip", direct, "requirements.txt", "# the_dep\nThe_Dep‹<=1.2.0›  # why\nthe-dep-two\n"},
		"old Mac line ends":   {"pip", direct, "requirements.txt", "# why\rThe_Dep‹<=1.2.0›\rother\r"},
		"the same, indirect":  {"pip", indirect, "requirements.txt", "other\r‹the-dep<=1.2.0\r›top\r"},
		"bounds and a marker": {"pip", direct, "requirements/test.txt", "the.dep[x] >=1, «<3»‹<=1.2.0› ; os_name < 'z'\n"},
		"beside its root":     {"pip", indirect, "requirements-dev.txt", "other\n‹the-dep<=1.2.0\n›top>=1\n"},
		"nothing names it":    {"pip", indirect, "constraints.txt", "other<2‹\nthe-dep<=1.2.0\n›"},
		"pyproject":           {"pip", direct, "pyproject.toml", "[project]\nkeywords = ['the-dep']\ndependencies = ['the-dep~=1.0‹,<=1.2.0›'] # why\n[dependency-groups]\ndocs = ['the-dep']\n"},
		"pyproject, indirect": {"pip", indirect, "pyproject.toml", "[project.optional-dependencies]\ntest = [\n  ‹\"the-dep<=1.2.0\",\n  ›\"top\",\n]\n"},
		"setup.py":            {"pip", direct, "setup.py", "setup(name='the-dep', install_requires=[\n  # it's ]\n  'a[b]', 'the-dep>=1‹,<=1.2.0›'],\n  packages=['the_dep'])\n"},
		"setup.py, an extra":  {"pip", indirect, "setup.py", "setup(extras_require={'top': ['a', ‹'the-dep<=1.2.0', ›'top'], 'docs': ['top']})\n"},
		"setup.cfg":           {"pip", indirect, "setup.cfg", "[metadata]\nname = top\n[options]\ninstall_requires =\n\t‹the-dep<=1.2.0\n\t›top\npackages =\n\ttop\n"},
		"tox.ini":             {"pip", direct, "tox.ini", "[testenv]\ndeps = the-dep‹<=1.2.0›\ncommands =\n  the-dep\n"},
		"uv":                  {"uv", indirect, "pyproject.toml", "[project]\ndependencies = ['top']\n[tool.uv] # ours\n‹constraint-dependencies = [\"the-dep<=1.2.0\"]\n›package = false\n"},
		"uv with constraints": {"uv", indirect, "pyproject.toml", "[tool.uv]\nconstraint-dependencies = [‹'the-dep<=1.2.0', ›'a<2']\n"},
		"npm":                 {"npm", direct, "package.json", "{\n\t\"peerDependencies\": {\"the-dep\": \"*\"},\n\t\"devDependencies\": { \"z\": \"1\", \"the-dep\": \"«^1.0.0»‹1.2.0›\" }\n}"},
		"npm, indirect":       {"npm", indirect, "package.json", "{\n\t\"name\": \"a\"‹,\n\t\"overrides\": {\n\t\t\"the-dep@1.2.0\": \"1.2.0\"\n\t}›\n}\n"},
		"npm with overrides":  {"npm", indirect, "package.json", "{\n  \"overrides\": {\n    \"a\": \"1\"‹,\n    \"the-dep@1.2.0\": \"1.2.0\"›\n  }\n}\n"},
		"Cargo":               {"cargo", direct, "Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nthe-dep = '0.9'\nnew = { package = 'the-dep', version = '«1»‹=1.2.0›' } # why\n"},
		"Cargo, a table":      {"cargo", direct, "Cargo.toml", "[workspace.dependencies.the-dep]\nfeatures = ['1']\nversion = \"«>=0.5»‹=1.2.0›\"\n"},
		"Cargo, indirect":     {"cargo", indirect, "Cargo.toml", "[package]\nname = 'a'\n\n[target.'cfg(any())'.dependencies]\n‹the-dep = { version = \"=1.2.0\", default-features = false }\n›"},
	} {
		versions := deps.Versions{
			{Installer: c.installer, Dir: "lib", Name: "mid", Version: "1", NeededBy: []string{"top"}},
			{Installer: c.installer, Dir: "lib", Name: "the-dep", Version: "1.2.0", NeededBy: strings.Fields(c.neededBy), Indirect: c.neededBy == indirect},
		}
		before, after := removed.ReplaceAllString(added.ReplaceAllString(c.text, ""), "$1"), added.ReplaceAllString(removed.ReplaceAllString(c.text, ""), "$1")
		for _, saved := range []func(string) string{strings.Clone, asOnWindows} {
			if !strings.Contains(before, "\n") {
				saved = strings.Clone
			}
			edits, err := versions.Pin(files{"lib/" + c.file: saved(before)}.fs(), []state.Release{{Installer: c.installer, Dir: "lib", Name: "the-dep", From: "1.2.0"}})
			require.NoError(t, err, name)
			assert.Equal(t, deps.Edits{"lib/" + c.file: saved(after)}, edits, name)
		}
	}
}

var removed, added = regexp.MustCompile(`«([^»]*)»`), regexp.MustCompile(`‹([^›]*)›`)

func asOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
