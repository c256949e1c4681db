package deps

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// installedByCargo reads the lockfile that setup has left.
func installedByCargo(tree fs.FS, dir string) (all Versions) {
	var lock cargoLock
	_ = toml.Unmarshal([]byte(readFile(tree, path.Join(dir, cargoLockfile))), &lock) // then nothing is known
	for _, p := range lock.packages(dir) {
		all = append(all, Installed{Installer: byCargo, Dir: dir, Name: p.Name, Version: p.Version, Indirect: !p.Direct})
	}
	return all
}

// pinInCargo gives a dependency its exact version. Any other crate becomes a dependency
// for a target that never matches, which Cargo resolves and does not build.
func (e editor) pinInCargo(p Installed) error {
	exact, _, _ := strings.Cut("="+p.Version, "+")
	declared, withPackage := false, ""
	for _, file := range e.cargoManifests(p.Dir) {
		text := e.read(file)
		all := tomlStrings(text)
		if withPackage == "" && slices.ContainsFunc(all, func(s tomlString) bool { return s.keys[0] == "package" }) {
			withPackage = file
		}
		for _, r := range slices.Backward(cargoRequirements(all)) {
			if r.name == p.Name && !p.Indirect && admits(Cargo, r.versions, p.Version) {
				text, declared = r.content().replace(text, exact), true
				e.write(file, text)
			}
		}
	}
	if declared {
		return nil
	}
	if withPackage == "" {
		return fmt.Errorf("no Cargo.toml in %s has a [package]", p.Dir)
	}
	text := e.read(withPackage)
	key, rename := p.Name, ""
	if slices.ContainsFunc(cargoRequirements(tomlStrings(text)), func(r requirement) bool { return r.name == p.Name }) { // in another version
		key, rename = p.Name+"-"+strings.ReplaceAll(Series(p.Version), ".", "-"), fmt.Sprintf("package = %q, ", p.Name)
	}
	const table = "[target.'cfg(any())'.dependencies]\n"
	if !strings.Contains(text, "\n"+table) {
		text = withLines(text, "\n# These bound the versions of indirect dependencies, and are never built.\n"+table)
	}
	line := fmt.Sprintf("%s = { %sversion = %q, default-features = false }\n", key, rename, exact)
	e.write(withPackage, strings.Replace(text, "\n"+table, "\n"+table+line, 1))
	return nil
}

// cargoManifests returns a project's own, and then those of its workspace's members.
func (e editor) cargoManifests(dir string) []string {
	files := []string{path.Join(dir, cargoManifest)}
	text := e.read(files[0])
	for _, s := range tomlStrings(text) {
		if slices.Equal(s.keys, []string{"workspace", "members"}) {
			files = append(files, glob(e.tree, dir, path.Join(s.value, cargoManifest))...)
		}
	}
	return files
}
