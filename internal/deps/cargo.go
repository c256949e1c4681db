package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/ooda/ooda/agent/plain"
)

const (
	cargoManifest = "Cargo.toml"
	cargoLockfile = "Cargo.lock"
)

type cargo struct {
	folder
	releases map[string][]Release
}

func newCargo(f folder) Manager { return &cargo{f, map[string][]Release{}} }

type cargoLock struct {
	Package []struct {
		Name, Version, Source string
		Dependencies          []string // "NAME", or "NAME VERSION" and perhaps a source
	}
}

func (c *cargo) Locked(context.Context) ([]Package, error) {
	var lock cargoLock
	err := c.decode(cargoLockfile, toml.Unmarshal, &lock)
	return lock.packages(c.dir), err
}

func (lock cargoLock) packages(dir string) (packages []Package) {
	direct := map[string]bool{}
	for _, p := range lock.Package {
		for _, needed := range p.Dependencies {
			needed, _, _ = strings.Cut(needed, " (")
			direct[needed] = direct[needed] || p.Source == ""
		}
	}
	for _, p := range lock.Package {
		if strings.HasPrefix(p.Source, "registry+") || strings.HasPrefix(p.Source, "sparse+") {
			packages = append(packages, Package{Ecosystem: Cargo, Dir: dir, Name: p.Name, Version: p.Version, Direct: direct[p.Name] || direct[p.Name+" "+p.Version]})
		}
	}
	return packages
}

// indexPath is where a registry's index has a crate.
func indexPath(name string) string {
	switch name = strings.ToLower(name); len(name) {
	case 0, 1, 2:
		return fmt.Sprintf("%d/%s", len(name), name)
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}

// readIndex has Cargo bring its copy of the index up to date, and reads that: no command of Cargo's prints a release's date.
func (c *cargo) readIndex(ctx context.Context, names []string) error {
	script := "cargo update --dry-run >&2\n"
	for _, name := range names {
		script += `cat "$CARGO_HOME"/registry/index/*/.cache/` + quote(indexPath(name)) + " || :\n"
	}
	printed, err := c.run(ctx, "cargo", script)
	if err != nil {
		return err
	}
	oldestRust := c.rustVersion()
	for record := range strings.SplitSeq(printed, "\x00") {
		var entry struct {
			Name, Vers  string
			Yanked      bool
			Pubtime     time.Time
			RustVersion string `json:"rust_version"`
		}
		if !strings.HasPrefix(record, "{") || json.Unmarshal([]byte(record), &entry) != nil {
			continue
		}
		releases := c.releases[entry.Name]
		if !entry.Yanked && (oldestRust == "" || entry.RustVersion == "" || Compare(entry.RustVersion, oldestRust) <= 0) {
			releases = append(releases, Release{Version: entry.Vers, At: entry.Pubtime})
		}
		c.releases[entry.Name] = releases
	}
	return nil
}

// rustVersion returns the oldest Rust that the project promises to build with, or "". The tests would not notice a broken promise.
func (c *cargo) rustVersion() string {
	data, _ := c.read(cargoManifest) // Cargo has read it by now
	for _, s := range tomlStrings(plain.Decode(data)) {
		if strings.TrimPrefix(strings.Join(s.keys, "."), "workspace.") == "package.rust-version" {
			return s.value
		}
	}
	return ""
}

func (c *cargo) Newest(ctx context.Context, queries []Query) (answers []Answer, err error) {
	var names []string
	for _, q := range queries {
		if _, known := c.releases[q.Name]; !known {
			names = append(names, q.Name)
		}
	}
	if len(names) > 0 {
		err = c.readIndex(ctx, names)
	}
	for _, q := range queries {
		releases, known := c.releases[q.Name]
		answer := Answer{Release: q.pick(releases)}
		if !known {
			answer.Err = refusef("Cargo's copy of the index does not have %s", q.Name)
		}
		answers = append(answers, answer)
	}
	return answers, err
}

func cargoRequirements(texts []tomlString) (found []requirement) {
	renamed := map[string]string{}
	for _, s := range texts {
		if last := len(s.keys) - 1; s.keys[last] == "package" {
			renamed[strings.Join(s.keys[:last], ".")] = s.value
		}
	}
	for _, s := range texts {
		at := slices.IndexFunc(s.keys, func(key string) bool { return strings.HasSuffix(key, "dependencies") }) + 1
		if at > 0 && (len(s.keys) == at+1 || len(s.keys) == at+2 && s.keys[at+1] == "version") {
			found = append(found, requirement{cmp.Or(renamed[strings.Join(s.keys[:at+1], ".")], s.keys[at]), s.value, s})
		}
	}
	return found
}

func (c *cargo) Set(ctx context.Context, updates []Update, _ time.Time) error {
	before, err := c.Locked(ctx)
	if err != nil {
		return err
	}
	edited, err := c.widenManifests(cargoManifest, cargoLockfile, c.Locks, cargoRequirements, updates)
	if err == nil && edited {
		_, err = c.run(ctx, "cargo", "cargo update --workspace")
	}
	if err != nil {
		return err
	}
	for _, u := range updates {
		if slices.ContainsFunc(before, func(p Package) bool {
			return p.Name == u.Name && sameSeries(p.Version, u.To.Version) && Compare(p.Version, u.To.Version) > 0
		}) {
			continue // a series has one copy, which is not to go back
		}
		if err := c.move(ctx, u); err != nil {
			return err
		}
	}
	return nil
}

// cargoBlocker matches the locked package that Cargo names as being in an update's way.
var cargoBlocker = regexp.MustCompile("previously selected package `(\\S+) v([^`\\s]+)")

// move locks one update. For a precise version Cargo moves nothing else that is locked, so each package that it names as being in the way is updated first.
func (c *cargo) move(ctx context.Context, u Update) error {
	for unlocked := map[string]bool{}; ; {
		locked, err := c.Locked(ctx) // any earlier step may have moved it
		at := slices.IndexFunc(locked, func(p Package) bool { return p.Name == u.Name && sameSeries(p.Version, u.To.Version) })
		if err != nil || at < 0 || locked[at].Version == u.To.Version {
			return err
		}
		_, err = c.run(ctx, "cargo", "cargo update "+quote("--package="+u.Name+"@"+locked[at].Version, "--precise="+u.To.Version))
		refusal, refused := errors.AsType[*Refusal](err)
		if !refused {
			return err
		}
		blocker := cargoBlocker.FindStringSubmatch(refusal.Output)
		if blocker == nil || unlocked[blocker[0]] {
			return err
		}
		unlocked[blocker[0]] = true
		if _, err := c.run(ctx, "cargo", "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback cargo update --recursive "+quote("--package="+blocker[1]+"@"+blocker[2])); err != nil {
			return err
		}
	}
}

func (c *cargo) Download(ctx context.Context, _ []Package) error {
	_, err := c.run(ctx, "cargo", "cargo fetch")
	return err
}

func (c *cargo) Locks(dir string) bool {
	var manifest struct{ Package struct{ Name string } }
	lock, _ := c.read(cargoLockfile) // Locked tells of one that cannot be read
	return c.decode(path.Join(dir, cargoManifest), toml.Unmarshal, &manifest) == nil && strings.Contains(string(lock), fmt.Sprintf("name = %q", manifest.Package.Name))
}
