package deps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

const (
	uvLockfile     = "uv.lock"
	pythonManifest = "pyproject.toml"
)

var (
	uvUnknown        = regexp.MustCompile(`No solution found`)
	pythonSeparators = regexp.MustCompile(`[-_.]+`)
	pythonSections   = regexp.MustCompile(`^(project\.dependencies|project\.optional-dependencies\..*|dependency-groups\..*|tool\.uv\.dev-dependencies)$`)
)

// ErrOtherPython is the answer for a package that the project uses only with another Python than this machine's.
var ErrOtherPython = errors.New("it is for another version of Python")

type uv struct{ folder }

func newUV(f folder) Manager { return uv{f} }

type uvEntry struct {
	Name, Version string
	Source        struct{ Registry, Editable, Virtual, Directory string }
	Markers       []string `toml:"resolution-markers"` // where it is used, if there is another copy
	Wheels        []struct{}
	Dependencies  []struct{ Name string }
	Extras        map[string][]struct{ Name string } `toml:"optional-dependencies"`
	Groups        map[string][]struct{ Name string } `toml:"dev-dependencies"`
}

func (u uv) readLock() ([]uvEntry, error) {
	var lock struct{ Package []uvEntry }
	err := u.decode(uvLockfile, toml.Unmarshal, &lock)
	return lock.Package, err
}

func (u uv) Locked(context.Context) (packages []Package, err error) {
	entries, err := u.readLock()
	direct := map[string]bool{}
	for _, e := range entries {
		if e.Source.Editable == "" && e.Source.Virtual == "" {
			continue
		}
		groups := slices.Concat(slices.Collect(maps.Values(e.Extras)), slices.Collect(maps.Values(e.Groups)))
		for _, needed := range slices.Concat(append(groups, e.Dependencies)...) {
			direct[needed.Name] = true
		}
	}
	for _, e := range entries {
		// A lower version beside it is for an older Python, and moves with it.
		highest := !slices.ContainsFunc(entries, func(other uvEntry) bool { return other.Name == e.Name && Compare(other.Version, e.Version) > 0 })
		if e.Source.Registry != "" {
			packages = append(packages, Package{Ecosystem: PyPI, Dir: u.dir, Name: e.Name, Version: e.Version, Direct: direct[e.Name] && highest})
		}
	}
	return packages, err
}

// Newest asks for each package at the index from which it is locked, and at no other.
func (u uv) Newest(ctx context.Context, queries []Query) ([]Answer, error) {
	entries, err := u.readLock()
	if err != nil {
		return nil, err
	}
	byIndex, place := map[string][]string{}, map[string]int{}
	for i, q := range queries {
		if at := slices.IndexFunc(entries, func(e uvEntry) bool { return e.Name == q.Name && e.Source.Registry != "" }); at >= 0 {
			index := entries[at].Source.Registry
			byIndex[index], place[q.Name] = append(byIndex[index], q.Name), i
		}
	}
	answers := make([]Answer, len(queries))
	for index, names := range byIndex {
		ask := func(names []string) error {
			var wanted []string
			for _, name := range names {
				wanted = append(wanted, pythonBound(queries[place[name]]))
			}
			found, err := u.compile(ctx, wanted, "--index="+index, "--default-index="+index)
			for _, name := range names {
				answers[place[name]].Release = found[name]
			}
			return err
		}
		failed := func(name string, err error) {
			if strings.Contains(err.Error(), "the current Python version") {
				err = ErrOtherPython
			}
			answers[place[name]].Err = err
		}
		if err := askInBatches(names, uvUnknown, ask, failed); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func pythonBound(q Query) string {
	switch {
	case q.Below == "":
		return q.Name
	case q.OrEqual:
		return q.Name + "<=" + q.Below
	}
	return q.Name + "<" + q.Below
}

// compile has uv choose a version for each requirement. Since it is not to follow their dependencies, it builds none.
func (u uv) compile(ctx context.Context, wanted []string, flags ...string) (map[string]Release, error) {
	printed, err := u.run(ctx, "uv", "printf '%s\\n' "+quote(wanted...)+
		" | uv pip compile - --no-deps --no-sources --format pylock.toml "+quote(flags...))
	if err != nil {
		return nil, err
	}
	type file struct {
		At time.Time `toml:"upload-time"`
	}
	var lock struct {
		Packages []struct {
			Name, Version string
			Sdist         file
			Wheels        []file
		}
	}
	if err := toml.Unmarshal([]byte(printed), &lock); err != nil {
		return nil, refusef("what uv printed cannot be read: %v", err)
	}
	found := map[string]Release{}
	for _, p := range lock.Packages {
		// A file may be added to a release at any time, so the last one gives its age.
		last := slices.MaxFunc(append(p.Wheels, p.Sdist), func(a, b file) int { return a.At.Compare(b.At) })
		found[p.Name] = Release{Version: p.Version, At: last.At}
	}
	return found, nil
}

// pythonName is a package's name as lockfiles write it.
func pythonName(name string) string {
	return strings.ToLower(pythonSeparators.ReplaceAllString(name, "-"))
}

func pythonRequirements(texts []tomlString) []requirement {
	return requirementsUnder(texts, pythonSections)
}

func requirementsUnder(texts []tomlString, sections *regexp.Regexp) (found []requirement) {
	for _, s := range texts {
		if !sections.MatchString(strings.Join(s.keys, ".")) {
			continue
		}
		for _, r := range appendRequirement(nil, s.value, span{0, len(s.value)}, true) {
			found = append(found, requirement{r.name, r.versions.in(s.value), s})
		}
	}
	return found
}

// Set passes no cutoff, for which uv would move back whatever is locked and younger.
func (u uv) Set(ctx context.Context, updates []Update, _ time.Time) error {
	entries, err := u.readLock()
	if err != nil {
		return err
	}
	if _, err := u.widenManifests(pythonManifest, uvLockfile, u.Locks, pythonRequirements, updates); err != nil {
		return err
	}
	var flags []string
	for _, e := range entries {
		// What has always been built from source may still be, for as long as it does not move.
		if e.needsBuild() && !slices.ContainsFunc(updates, func(update Update) bool { return update.Name == e.Name }) {
			flags = append(flags, "--no-binary-package="+e.Name)
		}
		if bound := e.boundAfter(updates); bound != "" {
			flags = append(flags, "--upgrade-package="+bound)
		}
	}
	_, err = u.run(ctx, "uv", "uv lock --no-build "+quote(flags...))
	return err
}

// boundAfter returns the requirement that says how far some updates move a copy, or "". Since uv unlocks
// every copy of a package, each has its own: a lower one moves with an update, and a higher one stays.
func (e uvEntry) boundAfter(updates []Update) string {
	var nearest *Update
	named := false
	for i, u := range updates {
		named = named || u.Name == e.Name
		if u.Name == e.Name && Compare(u.Version, e.Version) >= 0 && (nearest == nil || Compare(u.Version, nearest.Version) < 0) {
			nearest = &updates[i]
		}
	}
	if !named || e.Source.Registry == "" {
		return ""
	}
	bound := e.Name + "==" + e.Version
	if nearest != nil {
		bound = e.Name + "<=" + nearest.To.Version
	}
	if len(e.Markers) > 0 {
		bound += "; (" + strings.Join(e.Markers, ") or (") + ")"
	}
	return bound
}

func (e uvEntry) needsBuild() bool { return len(e.Wheels) == 0 && e.Source.Virtual == "" }

func (u uv) Download(ctx context.Context, fresh []Package) error {
	entries, err := u.readLock()
	if err != nil {
		return err
	}
	flags := []string{"--frozen", "--no-build", "--all-packages"}
	wanted := withDependencies(entries, fresh)
	for _, e := range entries {
		if e.needsBuild() || !wanted[e.Name] { // an extra may weigh gigabytes
			flags = append(flags, "--no-install-package="+e.Name)
		}
	}
	sync := "uv sync " + quote(flags...)
	_, err = u.run(ctx, "uv", sync+" --all-groups --all-extras || "+sync) // extras may exclude each other
	return err
}

// withDependencies names some packages and all that they need. A new version may need one that was locked before, but only for a group that setup leaves out.
func withDependencies(entries []uvEntry, packages []Package) map[string]bool {
	names := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if names[name] {
			return
		}
		names[name] = true
		for _, e := range entries {
			if e.Name == name && e.Source.Registry != "" { // of such a package, only the extras in use are locked
				for _, needed := range slices.Concat(append(slices.Collect(maps.Values(e.Extras)), e.Dependencies)...) {
					add(needed.Name)
				}
			}
		}
	}
	for _, p := range packages {
		add(p.Name)
	}
	return names
}

func (u uv) Locks(dir string) bool {
	entries, _ := u.readLock() // Locked tells of one that cannot be read
	return slices.ContainsFunc(entries, func(e uvEntry) bool { return cmp.Or(e.Source.Editable, e.Source.Virtual, e.Source.Directory) == dir })
}
