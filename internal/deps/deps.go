// Package deps finds and applies updates of a repository's dependencies. Each
// ecosystem's own tool does the resolving, and none may run a package's code.
package deps

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Ecosystem is a family of packages, named as advisories name it.
type Ecosystem string

// The ecosystems whose packages can be updated.
const (
	Go    Ecosystem = "Go"
	NPM   Ecosystem = "npm"
	PyPI  Ecosystem = "PyPI"
	Cargo Ecosystem = "crates.io"
)

// Package is one locked version of a package from a registry.
type Package struct {
	Ecosystem Ecosystem `json:"ecosystem"`
	Dir       string    `json:"dir"` // of its lockfile
	Name      string    `json:"name"`
	Version   string    `json:"version"`
	Direct    bool      `json:"direct,omitempty"` // a manifest names it
}

// Release is a version that a registry offers. The zero Release is none.
type Release struct {
	Version string    `json:"version"`
	At      time.Time `json:"at,omitzero"`    // zero if the registry does not say
	Name    string    `json:"name,omitempty"` // the module's path, where a major of Go's has another
}

// Update moves a package to a release.
type Update struct {
	Package
	To Release `json:"to"`
	// Fixes are the advisories that it is for. Then every copy of the version has to move.
	Fixes []string `json:"fixes,omitempty"`
}

// Major reports whether the update may break its users.
func (u Update) Major() bool { return !sameSeries(u.Version, u.To.Version) }

func (u Update) newName() string { return cmp.Or(u.To.Name, u.Name) }

// Query asks for a package's newest stable release below a version. With no version there is no bound.
type Query struct {
	Package
	Below   string
	OrEqual bool
}

// Answer is what a registry says to a Query, or why it knows nothing of the package.
type Answer struct {
	Release
	Peers Peers
	Err   error
}

// Peers are the ranges, by name, that an npm package wants of packages installed beside it.
type Peers struct{ Locked, Latest map[string]string }

// Manager is an ecosystem's tool, at work in one folder.
type Manager interface {
	// Locked lists the packages that the lockfile has now.
	Locked(ctx context.Context) ([]Package, error)
	// Newest answers queries in their order. No two of them have the same name.
	Newest(ctx context.Context, queries []Query) ([]Answer, error)
	// Set rewrites manifests and lockfile. Where the tool can, it brings along nothing released after the cutoff.
	Set(ctx context.Context, updates []Update, cutoff time.Time) error
	// Download puts what is locked into the tool's cache. It may leave out what the fresh packages do not need.
	Download(ctx context.Context, fresh []Package) error
	// Locks reports whether the lockfile is that of the manifest in a folder below its own.
	Locks(dir string) bool
}

// Project is a folder with a lockfile.
type Project struct {
	Ecosystem Ecosystem
	Lockfile  string // its path in the repository
	Manager          // nil if the lockfile is of a tool that we cannot drive
}

// Dir is the project's folder.
func (p Project) Dir() string { return path.Dir(p.Lockfile) }

// Has reports whether a package is the project's.
func (p Project) Has(pkg Package) bool { return pkg.Ecosystem == p.Ecosystem && pkg.Dir == p.Dir() }

// lockfiles are known by their base names. Those with no manager are only scanned for advisories.
var lockfiles = map[string]struct {
	ecosystem Ecosystem
	manager   func(folder) Manager
}{
	"go.mod":            {Go, newGo},
	"package-lock.json": {NPM, newNPM},
	"uv.lock":           {PyPI, newUV},
	"Cargo.lock":        {Cargo, newCargo},
	"yarn.lock":         {ecosystem: NPM},
	"pnpm-lock.yaml":    {ecosystem: NPM},
	"bun.lock":          {ecosystem: NPM},
	"poetry.lock":       {ecosystem: PyPI},
	"pdm.lock":          {ecosystem: PyPI},
	"Pipfile.lock":      {ecosystem: PyPI},
	"Gemfile.lock":      {ecosystem: "RubyGems"},
	"composer.lock":     {ecosystem: "Packagist"},
	"gradle.lockfile":   {ecosystem: "Maven"},
}

// manifests say that there are dependencies, whether or not they are locked.
var manifests = map[string]Ecosystem{
	"package.json": NPM, "pyproject.toml": PyPI, "requirements.txt": PyPI, "setup.py": PyPI, "Cargo.toml": Cargo,
	"Gemfile": "RubyGems", "composer.json": "Packagist", "pom.xml": "Maven", "build.gradle": "Maven", "build.gradle.kts": "Maven",
}

// notOwn are folders whose manifests are other people's, or a test's data.
var notOwn = []string{"vendor", "node_modules", "third_party", "testdata", "fixtures", "__fixtures__"}

func isOwn(file string) bool {
	return !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool { return slices.Contains(notOwn, dir) })
}

// Projects finds the tree's lockfiles, and the manifests that have none.
func Projects(tree Tree) (projects []Project, unlocked []string) {
	for _, file := range tree.Paths {
		if kind, ok := lockfiles[path.Base(file)]; ok && isOwn(file) {
			project := Project{Ecosystem: kind.ecosystem, Lockfile: file}
			if kind.manager != nil {
				project.Manager = kind.manager(folder{tree, project.Dir()})
			}
			projects = append(projects, project)
		}
	}
	for _, file := range tree.Paths {
		ecosystem, ok := manifests[path.Base(file)]
		locks := func(p Project) bool { return p.Ecosystem == ecosystem && p.locks(path.Dir(file)) }
		if ok && isOwn(file) && !isExample.MatchString(file) && !slices.ContainsFunc(projects, locks) {
			unlocked = append(unlocked, file)
		}
	}
	return projects, unlocked
}

// isExample matches a manifest that is there to be read, and of which nobody expects a lockfile.
var isExample = regexp.MustCompile(`(^|/)(examples?|samples?)/`)

func (p Project) locks(dir string) bool {
	return dir == p.Dir() || isWithin(dir, p.Dir()) && (p.Manager == nil || p.Locks(strings.TrimPrefix(dir, p.Dir()+"/")))
}

func isWithin(file, dir string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// Refusal is a tool's no, or a manifest's, in words for the operator. Any other error is the sandbox's or the disk's.
type Refusal struct {
	Reason string
	Output string // the end of what the tool printed
}

func (r *Refusal) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }
