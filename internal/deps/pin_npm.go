package deps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/ooda/ooda/agent/jsonedit"
)

// npmPeers bind a package's users too, so they are pinned only where nothing else can be.
const npmPeers = "peerDependencies"

// installedByNPM reads npm's own record, which it keeps even when told to write no lockfile.
func installedByNPM(tree fs.FS, dir string) (all Versions) {
	var lock npmLock
	_ = json.Unmarshal([]byte(readFile(tree, path.Join(dir, npmModules, ".package-lock.json"))), &lock) // then nothing is known
	for name, version := range lock.installed {
		all = append(all, Installed{Installer: byNPM, Dir: dir, Name: name, Version: version, Indirect: lock.Packages[npmModules+name].Version != version})
	}
	return all
}

// pinInNPM gives a dependency its exact version. For any other package it adds an override,
// whose key leaves alone a dependent that does not allow that version.
func (e editor) pinInNPM(p Installed) error {
	file := path.Join(p.Dir, "package.json")
	root, err := hujson.Parse([]byte(e.read(file)))
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	declared := false
	for _, section := range slices.Concat(npmSections, []string{npmPeers}) {
		spec := npmRange(&root, section, p.Name)
		if spec != nil && !p.Indirect && (!declared || section != npmPeers) {
			spec.Value, declared = hujson.String(p.Version), true
		}
	}
	if !declared && !addOverride(root, p) {
		return fmt.Errorf("%s, or its overrides, is no JSON object", file)
	}
	e.write(file, root.String())
	return nil
}

func addOverride(root hujson.Value, p Installed) bool {
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return false
	}
	section := jsonedit.Member(top, "overrides")
	if section.Value.Kind() == 'n' {
		section.Value = &hujson.Object{}
	}
	overrides, ok := section.Value.(*hujson.Object)
	if !ok {
		return false
	}
	jsonedit.Member(overrides, p.Name+"@"+p.Version).Value = hujson.String(p.Version)
	if lead := top.Members[0].Name.BeforeExtra; len(overrides.Members) == 1 && bytes.HasPrefix(lead, []byte("\n")) {
		overrides.Members[0].Name.BeforeExtra, overrides.AfterExtra = slices.Concat(lead, lead[1:]), lead
	}
	return true
}
