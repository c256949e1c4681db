package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// toolchains is what the worker's PATH leads to. Finding it runs no program.
type toolchains struct {
	files     *view
	seen      map[string]bool
	path      []string    // the entries of PATH that a command can use
	env       environment // where the tools would otherwise look below HOME
	goModules string      // the host's downloaded modules, laid out as a proxy
	goProxy   string
	userSites []string // folders of "pip install --user", relative to the home folder
}

// installMarkers show that the folder above a bin is one installation and
// nothing else: a virtual environment, a conda prefix, Go, a JDK, Maven.
var installMarkers = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf"}

// installParts are taken from any other folder above a bin. They leave out etc
// and the folder's own files, where credentials are kept.
var installParts = []string{"lib", "lib64", "libexec", "include"}

// managerVariables name the root of each version manager that works by shims.
var managerVariables = map[string]string{
	"pyenv": "PYENV_ROOT", "rbenv": "RBENV_ROOT", "nodenv": "NODENV_ROOT", "goenv": "GOENV_ROOT",
	"asdf": "ASDF_DATA_DIR", "mise": "MISE_DATA_DIR",
}

func findToolchains(files *view, user *userSettings) *toolchains {
	t := &toolchains{files: files, seen: map[string]bool{}, env: environment{}}
	dirs := filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	uvPythons, _ := filepath.Glob(filepath.Join(t.place("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"), "*", "bin"))
	for _, dir := range slices.Concat(user.managedPath(dirs), dirs, uvPythons) {
		if name := files.offer(dir); name != "" && !slices.Contains(t.path, dir) {
			t.path = append(t.path, dir)
			t.addInstall(name)
			t.followLinks(name)
		}
	}
	t.addRoot("RUSTUP_HOME", t.place("RUSTUP_HOME", ".rustup"))
	for _, variable := range []string{"GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		t.addRoot(variable, os.Getenv(variable))
	}
	t.addGo()
	t.addUserSites()
	return t
}

// place is the folder that a variable names, or else its default below the home folder.
func (t *toolchains) place(variable, inHome string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(t.files.home, inHome))
}

func (t *toolchains) addRoot(variable, dir string) {
	if t.files.offer(dir) != "" {
		t.env[variable] = dir
	}
}

// addManager adds a version manager's root, and the versions that it only links to, as after `mise sync`.
func (t *toolchains) addManager(variable, root string) {
	t.addRoot(variable, root)
	for _, pattern := range []string{"installs/*/*", "versions/*"} {
		versions, _ := fs.Glob(os.DirFS(root), pattern)
		for _, version := range versions {
			dir := filepath.Join(root, version)
			if target, _ := resolve(dir); target == "" || helper.Within(target, root) {
				continue
			}
			if bin := t.files.offer(filepath.Join(dir, "bin")); bin != "" {
				t.addInstall(bin)
			}
		}
	}
}

// addInstall adds what the programs in a folder need from around it.
func (t *toolchains) addInstall(dir string) {
	prefix := filepath.Dir(dir)
	if t.seen[dir] || prefix == t.files.home {
		return
	}
	t.seen[dir] = true
	switch filepath.Base(dir) {
	case "shims":
		if variable, ok := managerVariables[strings.TrimPrefix(filepath.Base(prefix), ".")]; ok {
			t.addManager(variable, prefix)
		}
		for _, variable := range managerVariables {
			if prefix == os.Getenv(variable) {
				t.addManager(variable, prefix)
			}
		}
	case "bin":
		t.files.offer(dir)
		for _, part := range installParts {
			t.files.offer(filepath.Join(prefix, part))
		}
		whole := slices.ContainsFunc(installMarkers, func(marker string) bool { return exists(filepath.Join(prefix, marker)) })
		if whole && t.files.offer(prefix) != "" {
			t.files.add(filepath.Join(prefix, ".condarc"), helper.Hidden)
			t.addBasePython(prefix)
		}
	}
}

// addBasePython adds the interpreter that a virtual environment was made from.
func (t *toolchains) addBasePython(venv string) {
	if bin := t.files.offer(readSettings(filepath.Join(venv, "pyvenv.cfg"))["home"]); bin != "" {
		t.addInstall(bin)
	}
}

// followLinks adds the programs that a folder links to, as pipx, uv and Homebrew install them.
func (t *toolchains) followLinks(dir string) {
	if dir == "/usr/bin" || dir == "/usr/sbin" { // large, and their links stay in the system's folders
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 || lookPath([]string{dir}, entry.Name()) == "" {
			continue
		}
		if program := t.files.offer(filepath.Join(dir, entry.Name())); program != "" {
			t.addInstall(filepath.Dir(program))
			if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
				t.files.offer(filepath.Join(before, "node_modules"))
			}
		}
	}
}

// Go's settings are passed on from the environment or from "go env -w".
var (
	goSettings = []string{"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED"}
	// goRoutes keep private modules from public servers, so they are never dropped.
	goRoutes = []string{"GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE"}
)

func (t *toolchains) addGo() {
	program, _ := resolve(lookPath(t.path, "go"))
	if program == "" {
		return
	}
	configDir, _ := os.UserConfigDir()
	saved := readSettings(cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env")))
	setting := func(name string) string { return cmp.Or(os.Getenv(name), saved[name]) }
	for _, name := range goSettings {
		t.env.pass(name, setting(name))
	}
	for _, name := range goRoutes {
		t.env.set(name, setting(name))
	}
	t.env.set("GOSUMDB", withoutCredentials(setting("GOSUMDB")))
	defaults := readSettings(filepath.Join(cmp.Or(t.env["GOROOT"], filepath.Dir(filepath.Dir(program))), "go.env"))
	t.goProxy = proxiesWithoutCredentials(cmp.Or(setting("GOPROXY"), defaults["GOPROXY"]))
	gopath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(t.files.home, "go")), ":")
	t.goModules = t.files.offer(filepath.Join(cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")), "cache", "download"))
}

// proxiesWithoutCredentials ends a GOPROXY list at a proxy that loses its
// credential: it may answer a stranger with "not found", which sends Go on to the next.
func proxiesWithoutCredentials(list string) string {
	if at := strings.LastIndexAny(list, "@?"); at >= 0 {
		if end := strings.IndexAny(list[at:], ",|"); end >= 0 {
			list = list[:at+end]
		}
	}
	return withoutCredentials(list)
}

func (t *toolchains) addUserSites() {
	sites, _ := fs.Glob(os.DirFS(t.files.home), ".local/lib/python3*/site-packages")
	for _, site := range sites {
		if t.files.offer(filepath.Join(t.files.home, site)) != "" {
			t.userSites = append(t.userSites, site)
		}
	}
}

// readSettings reads the "key = value" lines of a file, if there is one.
func readSettings(path string) map[string]string {
	settings := map[string]string{}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, ok := strings.Cut(line, "="); ok {
			settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return settings
}
