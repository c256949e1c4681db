package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A version manager chooses by the folder that it runs in, and a checkout is
// not the project's folder. We read what it would find there. Asking it would
// run a branch's hooks outside the sandbox. A version that the checkout pins wins.

var miseFiles = []string{
	".config/mise/config.toml", ".config/mise.toml", ".mise/config.toml", "mise/config.toml",
	".mise.toml", "mise.toml", ".mise.local.toml", "mise.local.toml",
}

func miseSettings(s *userSettings) (string, error) {
	if s.env["MISE_DATA_DIR"] == "" {
		return "", nil
	}
	var settings struct {
		Tools    map[string]any `toml:"tools,omitempty"` // a version, a list or a table
		Alias    map[string]any `toml:"tool_alias,omitempty"`
		Settings struct {
			VersionFiles []string `toml:"idiomatic_version_file_enable_tools,omitempty"`
		} `toml:"settings,omitempty"`
	}
	settings.Tools = map[string]any{}
	dir := cmp.Or(os.Getenv("MISE_CONFIG_DIR"), s.config("mise"))
	global, _ := filepath.Glob(filepath.Join(dir, "conf.d", "*.toml"))
	global = append(global, filepath.Join(s.home, toolVersions), cmp.Or(os.Getenv("MISE_GLOBAL_CONFIG_FILE"), filepath.Join(dir, "config.toml")))
	for _, path := range append(global, s.inherited(append([]string{toolVersions}, miseFiles...)...)...) {
		if filepath.Base(path) == toolVersions {
			for tool, versions := range readToolVersions(path) {
				settings.Tools[tool] = strings.Fields(versions)
			}
		} else if err := decodeEach([]string{path}, func(text []byte) error { return toml.Unmarshal(text, &settings) }); err != nil {
			return "", err
		}
	}
	for tool, choice := range settings.Tools {
		if options, ok := choice.(map[string]any); ok { // which may hold a token
			settings.Tools[tool] = cmp.Or[any](options["version"], "latest")
		}
	}
	text, err := toml.Marshal(settings)
	return string(text), err
}

const toolVersions = ".tool-versions"

func asdfSettings(s *userSettings) (string, error) { //nolint:unparam // homeFiles sets the signature
	versions := map[string]string{}
	if s.env["ASDF_DATA_DIR"] != "" {
		for _, path := range append([]string{filepath.Join(s.home, toolVersions)}, s.inherited(toolVersions)...) {
			maps.Copy(versions, readToolVersions(path))
		}
	}
	return lines("%s %s\n", versions), nil
}

func readToolVersions(path string) map[string]string {
	versions := map[string]string{}
	for _, line := range readLines(path) {
		if words := strings.Fields(line); len(words) > 1 {
			versions[words[0]] = strings.Join(words[1:], " ")
		}
	}
	return versions
}

// readLines returns a file's lines without comments and blanks. A command may have written it.
func readLines(path string) (kept []string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxSettingsBytes {
		return nil
	}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
			kept = append(kept, strings.TrimSpace(line))
		}
	}
	return kept
}

// nearest returns the version file that holds in the project's folder, unless the checkout has its own.
func (s *userSettings) nearest(names ...string) string {
	if paths := s.inherited(names...); len(paths) > 0 && !s.checkoutHas(names...) {
		return paths[len(paths)-1]
	}
	return ""
}

func (s *userSettings) checkoutHas(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(s.checkout, name)) })
}

// versionVariables tells the managers that work by shims what to choose.
func (s *userSettings) versionVariables(tools *toolchains) environment {
	env := environment{}
	if tools.env["PYENV_ROOT"] != "" {
		env.pass("PYENV_VERSION", strings.Join(readLines(s.nearest(".python-version")), ":"))
	}
	if home := tools.env["RUSTUP_HOME"]; home != "" {
		env.pass("RUSTUP_TOOLCHAIN", s.rustToolchain(home))
	}
	if tools.env["MISE_DATA_DIR"] != "" {
		env["MISE_TRUSTED_CONFIG_PATHS"], env["MISE_CEILING_PATHS"] = s.checkout, filepath.Dir(s.checkout)
	}
	return env
}

func (s *userSettings) rustToolchain(rustupHome string) string {
	var settings struct {
		Overrides map[string]string
		Toolchain struct{ Channel string }
	}
	decode := func(text []byte) error { return toml.Unmarshal(text, &settings) }
	_ = decodeEach([]string{filepath.Join(rustupHome, "settings.toml")}, decode) // rustup reads it too, and will object
	if own := settings.Overrides[s.project]; own != "" {
		return own
	}
	names := []string{"rust-toolchain.toml", "rust-toolchain"}
	if s.checkoutHas(names...) {
		return ""
	}
	file := s.nearest(names...)
	for dir := s.project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if override := settings.Overrides[dir]; override != "" {
			return override
		} else if dir == filepath.Dir(file) {
			break
		}
	}
	if decodeEach([]string{file}, decode) != nil { // the older form is a bare name
		return strings.Join(readLines(file), "")
	}
	return settings.Toolchain.Channel
}

// managedPath lists what goes before the worker's PATH, where a shell's hook
// has put the versions of the folder that the shell was in.
func (s *userSettings) managedPath(path []string) (first []string) {
	mise := cmp.Or(os.Getenv("MISE_DATA_DIR"), filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(s.home, ".local/share")), "mise"))
	shims, nvm := filepath.Join(mise, "shims"), cmp.Or(os.Getenv("NVM_DIR"), filepath.Join(s.home, ".nvm"))
	if venv := os.Getenv("VIRTUAL_ENV"); venv != "" && slices.Contains(path, filepath.Join(venv, "bin")) {
		first = append(first, filepath.Join(venv, "bin")) // it wins over any manager
	}
	if os.Getenv("MISE_SHELL") != "" || slices.ContainsFunc(path, below(filepath.Join(mise, "installs"))) {
		first = append(first, shims)
	}
	if exists(nvm) {
		first = append(first, nvmNode(nvm, cmp.Or(s.nearest(".nvmrc"), filepath.Join(s.checkout, ".nvmrc"))))
	}
	return first
}

// nvmNode returns the bin folder of the newest installed Node that an .nvmrc allows, if any.
func nvmNode(nvm, nvmrc string) string {
	const maxAliases = 8
	wanted := ""
	for file, n := nvmrc, 0; n < maxAliases; n++ {
		words := readLines(file)
		if len(words) == 0 {
			break
		}
		wanted = words[0]
		file = filepath.Join(nvm, "alias", filepath.Clean("/"+wanted))
	}
	var best string
	installed, _ := os.ReadDir(filepath.Join(nvm, "versions/node"))
	for _, entry := range installed {
		fits := wanted == "node" || wanted == "stable" || strings.HasPrefix(entry.Name()+".", "v"+strings.TrimPrefix(wanted, "v")+".")
		if fits && slices.Compare(nodeVersion(entry.Name()), nodeVersion(best)) > 0 {
			best = entry.Name()
		}
	}
	if best == "" {
		return ""
	}
	return filepath.Join(nvm, "versions/node", best, "bin")
}

func nodeVersion(name string) []int {
	var major, minor, patch int
	_, _ = fmt.Sscanf(name, "v%d.%d.%d", &major, &minor, &patch) // what is no version sorts first
	return []int{major, minor, patch}
}
