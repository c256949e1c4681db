package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// The user's settings files may hold credentials, so commands cannot read them.
// Their home gets files of the same names instead, with only the keys that say
// where packages come from and which version of a tool to run. Variables would
// not do: they would win over the repository's own settings.

// homeFiles makes the text of each such file. With none, the file is left out.
var homeFiles = map[string]func(*userSettings) (string, error){
	".npmrc": npmSettings, ".yarnrc": yarnClassicSettings, ".yarnrc.yml": yarnSettings,
	".config/pip/pip.conf": pipSettings, ".config/uv/uv.toml": uvSettings, "../cargo/config.toml": cargoSettings,
	".m2/settings.xml": mavenSettings, ".gradle/gradle.properties": gradleSettings, ".gradle/init.d/user.gradle": gradleScripts,
	".config/mise/config.toml": miseSettings, toolVersions: asdfSettings,
	".gitconfig": func(*userSettings) (string, error) { return "[user]\nname = ooda\nemail = ooda@localhost\n", nil },
}

// userSettings finds the user's settings files, and collects what they point at.
type userSettings struct {
	home, project, checkout string
	env                     environment // the command's
	addresses               []string    // of registries
	paths                   []string    // of certificates and local packages
}

// config is a path in the user's folder for settings.
func (s *userSettings) config(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.home, ".config")), name)
}

// inherited lists, outermost first, the files of these names that a tool finds
// from the project's folder and not from a checkout.
func (s *userSettings) inherited(names ...string) (paths []string) {
	for dir := s.project; dir != filepath.Dir(dir) && filepath.IsAbs(dir); {
		dir = filepath.Dir(dir)
		for _, name := range slices.Backward(names) {
			if path := filepath.Join(dir, name); exists(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Reverse(paths)
	return append(paths, s.untracked(names...)...)
}

// untracked lists the user's own files in the project's folder. What git tracks may come from anyone's branch.
func (s *userSettings) untracked(names ...string) (paths []string) {
	for _, name := range names {
		path := filepath.Join(s.project, name)
		if s.project == "" || !exists(path) {
			continue
		}
		top, _, _ := strings.Cut(name, "/")
		listed, err := exec.Command("git", "-C", s.project, "-c", "core.fsmonitor=false", "ls-files", "-z", "--", top).Output()
		covers := func(tracked string) bool { return strings.HasPrefix(name+"/", tracked+"/") } // a link or a submodule does
		if err == nil && !slices.ContainsFunc(strings.Split(string(listed), "\x00"), covers) {
			paths = append(paths, path)
		}
	}
	return paths
}

// decodeEach decodes the files that exist, in order, so that a later one wins.
func decodeEach(paths []string, decode func(text []byte) error) error {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil || !filepath.IsAbs(path) { // with no home folder a path is relative, and may be a branch's file
			continue
		}
		if decode([]byte(plain.Decode(text))) != nil { // the error may quote a credential
			return fmt.Errorf("ooda cannot parse %s", path)
		}
	}
	return nil
}

// fillHome writes the command's home folder. It follows no link that a command left out of the cache.
func (s *userSettings) fillHome(cacheDir string, tools *toolchains) error {
	cache, err := os.OpenRoot(cacheDir)
	if err != nil {
		return err
	}
	defer func() { _ = cache.Close() }()
	if info, err := cache.Lstat(homeFolder); err == nil && !info.IsDir() {
		_ = cache.Remove(homeFolder) // the next step fails if this does
	}
	errs := []error{cache.MkdirAll(homeFolder, 0o700)}
	for name, build := range homeFiles {
		text, err := build(s)
		if err != nil {
			text = unparsed(name, err)
		}
		errs = append(errs, writeHomeFile(cache, name, text))
	}
	for _, site := range tools.userSites {
		errs = append(errs, writeHomeFile(cache, filepath.Join(site, "host.pth"), filepath.Join(s.home, site)+"\n"))
	}
	return errors.Join(append(errs, s.redirectEditables(cache, tools))...)
}

// unparsed is a text that stops only the tool whose settings we could not read, before it asks the public registry.
func unparsed(name string, cause error) string {
	if name == ".npmrc" { // npm skips what it cannot parse
		return "registry=" + withheldAddress + "\n"
	}
	return "[[" + cause.Error() + "\n"
}

// writeHomeFile keeps a copy of what it wrote, so that what setup has added
// to the file, as by "git config --global", stays until the user's settings change.
func writeHomeFile(cache *os.Root, name, text string) error {
	name = filepath.Join(homeFolder, name)
	copyName := name + ".ooda"
	var written []byte
	if info, err := cache.Lstat(copyName); err == nil && info.Mode().IsRegular() && info.Size() <= maxSettingsBytes {
		written, _ = cache.ReadFile(copyName)
	}
	if _, missing := cache.Lstat(name); string(written) == text && (text == "" || missing == nil) {
		return nil
	}
	if err := errors.Join(cache.RemoveAll(name), cache.RemoveAll(copyName)); err != nil || text == "" {
		return err
	}
	if err := cache.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := cache.WriteFile(name, []byte(text), 0o600); err != nil {
		return err
	}
	return cache.WriteFile(copyName, []byte(text), 0o600)
}

// maxSettingsBytes bounds what is read of a file that a command may have written.
const maxSettingsBytes = 64 << 10
