package deps

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/agent/state"
)

// The installers.
const (
	byPip   = "pip"
	byUV    = "uv"
	byNPM   = "npm"
	byCargo = "cargo"
)

// maxFileBytes bounds what is read of a file that a command has written.
const maxFileBytes = 32 << 20

// Installed is one version of a package that setup took from a registry, with no lockfile to decide it.
type Installed struct {
	Installer string `json:"installer"`
	Dir       string `json:"dir"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	// Indirect is set for a copy that no manifest of npm's or Cargo's can mean.
	Indirect bool `json:"indirect,omitempty"`
	// NeededBy names the Python packages that bring it in.
	NeededBy []string `json:"needed_by,omitempty"`
}

// Versions is what one setup has installed, in order.
type Versions []Installed

// A repository's code can write what ReadInstalled reads, and these go on into manifests and messages.
var (
	plainName    = regexp.MustCompile(`^(@[\w.-]{1,100}/)?\w[\w.-]{0,100}$`)
	plainVersion = regexp.MustCompile(`^\d[\w.+!-]{0,60}$`)
)

// ReadInstalled reads a tree, and the home that its setup ran with. Tracked are the commit's files, in order.
func ReadInstalled(tree, home fs.FS, tracked []string) (all Versions) {
	has := func(dir string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, found := slices.BinarySearch(tracked, path.Join(dir, name))
			return found
		})
	}
	pythonDirs := []string{"."}
	for _, file := range tracked {
		switch dir, name := path.Dir(file), path.Base(file); {
		case name == "package.json" && !has(dir, "package-lock.json", "npm-shrinkwrap.json"):
			all = append(all, installedByNPM(tree, dir)...)
		case name == "Cargo.toml" && !has(dir, "Cargo.lock"):
			all = append(all, installedByCargo(tree, dir)...)
		case slices.Contains([]string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}, name) && !slices.Contains(pythonDirs, dir):
			pythonDirs = append(pythonDirs, dir)
		}
	}
	for _, dir := range pythonDirs {
		if !has(dir, "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock") {
			all = append(all, installedInVenvs(tree, dir)...)
		}
	}
	all = append(all, installedIn(home, ".local", Installed{Installer: byPip, Dir: "."})...)
	all = slices.DeleteFunc(all, func(p Installed) bool { return !plainName.MatchString(p.Name) || !plainVersion.MatchString(p.Version) })
	slices.SortStableFunc(all, inOrder)
	return slices.CompactFunc(all, func(a, b Installed) bool { return inOrder(a, b) == 0 })
}

func byName(a, b Installed) int {
	return cmp.Or(strings.Compare(a.Dir, b.Dir), strings.Compare(a.Installer, b.Installer), strings.Compare(a.Name, b.Name))
}

func inOrder(a, b Installed) int { return cmp.Or(byName(a, b), Compare(a.Version, b.Version)) }

// like returns each version of a package.
func (v Versions) like(p Installed) Versions {
	from, _ := slices.BinarySearchFunc(v, p, byName)
	to := from
	for to < len(v) && byName(v[to], p) == 0 {
		to++
	}
	return v[from:to]
}

func (v Versions) has(p Installed) bool {
	_, found := slices.BinarySearchFunc(v, p, inOrder)
	return found
}

// Moved returns the packages that a later setup has in another version. One that it has
// dropped is none of them, unless that setup failed, and may have been about to install it.
func (v Versions) Moved(later Versions, failed bool) (moved []state.Release) {
	for _, old := range v {
		if later.has(old) {
			continue
		}
		release := state.Release{Installer: old.Installer, Dir: old.Dir, Name: old.Name, From: old.Version}
		for _, p := range later.like(old) {
			if !v.has(p) && (release.To == "" || sameSeries(p.Version, old.Version)) {
				release.To = p.Version
			}
		}
		if release.To != "" || failed && len(later.like(old)) == 0 {
			moved = append(moved, release)
		}
	}
	return moved
}

// Before returns the packages as they were before some releases.
func (v Versions) Before(releases []state.Release) (old Versions) {
	for _, p := range v {
		if slices.ContainsFunc(releases, func(r state.Release) bool {
			return inOrder(p, Installed{Installer: r.Installer, Dir: r.Dir, Name: r.Name, Version: r.From}) == 0
		}) {
			old = append(old, p)
		}
	}
	return old
}

// readFile returns "" for what is missing or no regular file.
func readFile(files fs.FS, name string) string {
	file, err := files.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return string(data)
}

// glob matches a pattern below a folder, whose name may hold anything.
func glob(files fs.FS, dir, pattern string) (names []string) {
	if sub, err := fs.Sub(files, dir); err == nil {
		names, _ = doublestar.Glob(sub, pattern)
	}
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return slices.Sorted(slices.Values(names))
}
