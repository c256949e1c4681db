package deps

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

func installedInVenvs(tree fs.FS, dir string) (all Versions) {
	for _, config := range glob(tree, dir, "{*,.tox/*}/pyvenv.cfg") {
		project := Installed{Installer: byPip, Dir: dir}
		if readFile(tree, path.Join(dir, "uv.lock")) != "" && strings.Contains(readFile(tree, config), "\nuv = ") { // `uv pip` leaves none, and is held as pip is
			project.Installer = byUV
		}
		all = append(all, installedIn(tree, path.Dir(config), project)...)
	}
	return all
}

var requiresDist = regexp.MustCompile(`(?m)^Requires-Dist: *([\w.-]+)(.*)`)

// installedIn reads the distributions below a prefix, but for those that came from a path or an address.
func installedIn(files fs.FS, prefix string, project Installed) (all Versions) {
	needs, mayNeed := map[string][]string{}, map[string][]string{}
	for _, info := range glob(files, prefix, "lib/*/site-packages/*.dist-info") {
		if readFile(files, info+"/direct_url.json") != "" {
			continue
		}
		p := project
		p.Name, p.Version, _ = strings.Cut(strings.TrimSuffix(path.Base(info), ".dist-info"), "-")
		p.Name = pythonName(p.Name)
		for _, match := range requiresDist.FindAllStringSubmatch(readFile(files, info+"/METADATA"), -1) {
			list := needs
			if strings.Contains(match[2], "extra") {
				list = mayNeed
			}
			list[pythonName(match[1])] = append(list[pythonName(match[1])], p.Name)
		}
		all = append(all, p)
	}
	for i, p := range all {
		if all[i].NeededBy = slices.Compact(needs[p.Name]); all[i].NeededBy == nil {
			all[i].NeededBy = slices.Compact(mayNeed[p.Name])
		}
	}
	return all
}

// bound allows no later version, since any of them may be the one that broke.
func (p Installed) bound() string {
	public, _, _ := strings.Cut(p.Version, "+")
	return "<=" + public
}

func (p Installed) requirement() string { return p.Name + p.bound() }

// pinInPython bounds a requirement where it stands. An indirect one goes beside
// those that bring it in, so that what only the tests need stays with the tests.
func (e editor) pinInPython(p Installed, installed Versions) error {
	if e.editRequirements(p.Dir, []string{p.Name}, func(text string, r pipRequirement) string { return r.bounded(text, p.bound()) }) {
		return nil
	}
	if p.Installer == byUV {
		return e.constrainInUV(p)
	}
	constraints := path.Join(p.Dir, "constraints.txt")
	seen := []string{p.Name}
	for parents := p.NeededBy; len(parents) > 0 && e.raw(constraints) == ""; {
		if e.editRequirements(p.Dir, parents, func(text string, r pipRequirement) string { return r.preceded(text, p.requirement()) }) {
			return nil
		}
		var above []string
		for _, name := range parents {
			for _, parent := range installed.like(Installed{Installer: p.Installer, Dir: p.Dir, Name: name}) {
				above = append(above, parent.NeededBy...)
			}
		}
		seen = append(seen, parents...)
		parents = slices.DeleteFunc(above, func(name string) bool { return slices.Contains(seen, name) })
	}
	e.write(constraints, withLines(e.read(constraints), p.requirement()+"\n"))
	return nil
}

// editRequirements edits a project's requirements on a package, or in each list the first on any of several. It reports whether that changed anything.
func (e editor) editRequirements(dir string, names []string, edit func(text string, r pipRequirement) string) (found bool) {
	for _, file := range glob(e.tree, dir, requirementFiles) {
		text := e.read(file)
		for _, list := range slices.Backward(requirementLists(file, text)) {
			list = slices.DeleteFunc(list, func(r pipRequirement) bool { return !slices.Contains(names, r.name) })
			if len(names) > 1 && len(list) > 1 {
				list = list[:1]
			}
			for _, r := range slices.Backward(list) {
				if edited := edit(text, r); edited != text {
					text, found = edited, true
					e.write(file, text)
				}
			}
		}
	}
	return found
}

var (
	uvConstraints = regexp.MustCompile(`(?m)^[ \t]*(\w+\.)*constraint-dependencies\s*=\s*\[`)
	uvTable       = regexp.MustCompile(`(?m)^[ \t]*\[tool\.uv\].*\n`)
)

// constrainInUV adds to the only constraints that `uv sync` reads.
func (e editor) constrainInUV(p Installed) error {
	file := path.Join(p.Dir, pythonManifest)
	text := withLines(e.read(file), "")
	if text == "" {
		return fmt.Errorf("there is no %s", file)
	}
	all, line := tomlStrings(text), fmt.Sprintf("constraint-dependencies = [%q]\n", p.requirement())
	first := slices.IndexFunc(all, func(s tomlString) bool { return strings.Join(s.keys, ".") == "tool.uv.constraint-dependencies" })
	switch empty, table := uvConstraints.FindStringIndex(text), uvTable.FindStringIndex(text); {
	case first >= 0:
		text = pipRequirement{span: all[first].content(), quoted: true}.preceded(text, p.requirement())
	case empty != nil:
		text = span{empty[1], empty[1]}.replace(text, fmt.Sprintf("%q", p.requirement()))
	case table != nil:
		text = span{table[1], table[1]}.replace(text, line)
	default:
		text += "\n[tool.uv]\n" + line
	}
	e.write(file, text)
	return nil
}
