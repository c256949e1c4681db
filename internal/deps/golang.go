package deps

import (
	"context"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
)

const (
	// goAlone has each module stand for itself, whatever a go.work or a vendor folder says.
	goAlone = `export GOWORK=off GOFLAGS="$GOFLAGS -mod=mod"` + "\n"
	// goProxyAlone takes out the host's module cache, on which the sandbox falls back: it would pass for a registry with nothing new.
	goProxyAlone = `export GOPROXY="${GOPROXY%%|file:*}"; case $GOPROXY in file:*,direct|file:*,off) GOPROXY=${GOPROXY#*,};; esac` + "\n"
)

type goModules struct {
	folder
	releases map[string][]Release // by path, with those of its later majors
	failures map[string]error
}

func newGo(f folder) Manager { return &goModules{f, map[string][]Release{}, map[string]error{}} }

func (g *goModules) Locked(ctx context.Context) (packages []Package, err error) {
	printed, err := g.run(ctx, "go", "GOTOOLCHAIN=local go mod edit -json")
	if err != nil {
		return nil, err
	}
	var file struct {
		Require []struct {
			Path, Version string
			Indirect      bool
		}
		Replace []struct{ Old struct{ Path string } }
	}
	if err := json.Unmarshal([]byte(printed), &file); err != nil {
		return nil, g.unreadable("go.mod", err)
	}
	replaced := map[string]bool{}
	for _, r := range file.Replace {
		replaced[r.Old.Path] = true
	}
	for _, r := range file.Require {
		if !replaced[r.Path] {
			packages = append(packages, Package{Ecosystem: Go, Dir: g.dir, Name: r.Path, Version: r.Version, Direct: !r.Indirect})
		}
	}
	return packages, nil
}

// listedModule is what `go list -m` prints.
type listedModule struct {
	Path     string
	Versions []string
	Time     time.Time
	Error    *struct{ Err string }
}

func (m listedModule) err() error {
	if m.Error == nil {
		return nil
	}
	return refusef("go failed: %s", plain.Line(m.Error.Err, reasonBytes))
}

func (g *goModules) list(ctx context.Context, flags string, names []string) (map[string]listedModule, error) {
	if len(names) == 0 {
		return nil, nil
	}
	printed, err := g.run(ctx, "go", goAlone+goProxyAlone+"go list -m -e -json "+flags+" -- "+quote(names...))
	if err != nil {
		return nil, err
	}
	modules := map[string]listedModule{}
	for decoder := json.NewDecoder(strings.NewReader(printed)); decoder.More(); {
		var m listedModule
		if err := decoder.Decode(&m); err != nil {
			return nil, refusef("what go list printed cannot be read: %v", err)
		}
		modules[m.Path] = m
	}
	return modules, nil
}

// readVersions lists each module's versions, and goes on to the path of its next major for as long as there is one.
func (g *goModules) readVersions(ctx context.Context, queries []Query) error {
	next := map[string]Package{} // by the path to ask for
	for _, q := range queries {
		if _, known := g.releases[q.Name]; !known {
			next[q.Name] = q.Package
		}
	}
	for len(next) > 0 {
		asked := next
		next = map[string]Package{}
		modules, err := g.list(ctx, "-versions", slices.Sorted(maps.Keys(asked)))
		if err != nil {
			return err
		}
		for name, p := range asked {
			m, listed := modules[name]
			renamed := name
			if name == p.Name {
				renamed, g.failures[name] = "", m.err()
				g.releases[name] = nil
			}
			if name == p.Name && !listed {
				g.failures[name] = refusef("go list says nothing of %s", name)
			}
			for _, version := range m.Versions {
				g.releases[p.Name] = append(g.releases[p.Name], Release{Version: version, Name: renamed})
			}
			if p.Direct && len(m.Versions) > 0 {
				next[nextMajorPath(name, m.Versions[len(m.Versions)-1])] = p
			}
		}
	}
	return nil
}

var (
	majorSuffix   = regexp.MustCompile(`^(gopkg\.in/.*\.v)\d+$|^(.*/v)\d+$`)
	pseudoVersion = regexp.MustCompile(`\d{14}-[0-9a-f]{12}(\+incompatible)?$`)
)

// nextMajorPath returns the path under which a module would publish the major after a version.
func nextMajorPath(module, version string) string {
	major := strconv.Itoa(max(parseVersion(version).first(1)[0], 1) + 1)
	if match := majorSuffix.FindStringSubmatch(module); match != nil {
		return match[1] + match[2] + major
	}
	return module + "/v" + major
}

func (g *goModules) Newest(ctx context.Context, queries []Query) ([]Answer, error) {
	if err := g.readVersions(ctx, queries); err != nil {
		return nil, err
	}
	answers, undated := make([]Answer, len(queries)), map[int]string{}
	var names []string
	for i, q := range queries {
		releases := g.releases[q.Name]
		if q.OrEqual && pseudoVersion.MatchString(q.Below) { // no list has it
			releases = []Release{{Version: q.Below}}
		}
		answers[i] = Answer{Release: q.pick(releases), Err: g.failures[q.Name]}
		if u := (Update{Package: q.Package, To: answers[i].Release}); u.To.Version != "" && (q.OrEqual || Compare(u.To.Version, q.Version) > 0) {
			undated[i], names = u.newName(), append(names, u.newName()+"@"+u.To.Version)
		}
	}
	modules, err := g.list(ctx, "", names)
	for i, name := range undated {
		answers[i].At, answers[i].Err = modules[name].Time, modules[name].err()
	}
	return answers, err
}

func (g *goModules) Set(ctx context.Context, updates []Update, _ time.Time) error {
	locked, err := g.Locked(ctx)
	if err != nil {
		return err
	}
	var wanted []string
	for _, u := range updates {
		wanted = append(wanted, u.newName()+"@"+u.To.Version)
		if u.To.Name != "" {
			if err := g.renameImports(u, locked); err != nil {
				return err
			}
		}
	}
	script := goAlone + "go get -- " + quote(wanted...) + "\ngo mod tidy\n"
	if slices.Contains(g.tree.Paths, path.Join(g.dir, "vendor/modules.txt")) {
		script += "go mod vendor"
	}
	_, err = g.run(ctx, "go", script)
	return err
}

// renameImports moves the sources to a major's own path, without which `go mod tidy` would undo the update.
func (g *goModules) renameImports(u Update, locked []Package) error {
	provides := func(module, pkg string) bool { return strings.HasPrefix(pkg+"/", module+"/") }
	for _, name := range g.files("*.go", "go.mod") {
		_, err := g.edit(name, func(text string) (string, error) {
			files := token.NewFileSet()
			file, err := parser.ParseFile(files, name, text, parser.ImportsOnly)
			if err != nil {
				return text, nil // a template or a broken example imports nothing
			}
			for _, spec := range slices.Backward(file.Imports) {
				pkg, _ := strconv.Unquote(spec.Path.Value)
				nested := slices.ContainsFunc(locked, func(p Package) bool { return len(p.Name) > len(u.Name) && provides(p.Name, pkg) })
				if at := files.File(spec.Path.Pos()).Offset(spec.Path.Pos()) + len(`"`); provides(u.Name, pkg) && !nested {
					text = text[:at] + u.To.Name + text[at+len(u.Name):]
				}
			}
			return text, nil
		})
		if err != nil {
			return fmt.Errorf("rename the imports of %s: %w", u.Name, err)
		}
	}
	return nil
}

func (g *goModules) Download(ctx context.Context, _ []Package) error {
	_, err := g.run(ctx, "go", goAlone+"go mod download")
	return err
}

func (g *goModules) Locks(string) bool { return false }
