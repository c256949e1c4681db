package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const (
	scanner = "osv-scanner"
	// Toolchain is the name under which the `go` line of a go.mod is scanned.
	Toolchain = "stdlib"

	exitFindings   = 1
	exitNoPackages = 128
)

// Vulnerable is a locked version that advisories name.
type Vulnerable struct {
	Package
	Advisories []Advisory
	// Fixed is the lowest version that has every fix there is, or "".
	Fixed string
}

// Advisory is one known fault.
type Advisory struct {
	ID, Summary string
	Fixable     bool
}

type osvRecord struct {
	ID, Summary string
	Affected    []struct {
		Package struct{ Name, Ecosystem string }
		Ranges  []struct {
			Type   string
			Events []struct{ Introduced, Fixed string }
		}
	}
}

type osvReport struct {
	Results []struct {
		Source   struct{ Path string }
		Packages []struct {
			Package         struct{ Name, Version, Ecosystem string }
			Vulnerabilities []osvRecord
			Groups          []struct{ IDs []string } // of records that are about the same fault
		}
	}
}

// Scan has osv-scanner look up the projects' packages: in a folder of its databases, or with none, online. If
// it has not covered them all, that is a *Refusal, which comes with what it did find.
func Scan(ctx context.Context, tree Tree, projects []Project, database string) (found []Vulnerable, err error) {
	// It exits with 0 when a database is missing, but warns.
	script := scanner + " scan source --format json --all-packages --all-vulns --no-call-analysis go --verbosity warn"
	if database != "" {
		script = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY=" + quote(database) + " " + script + " --offline"
	}
	for _, p := range projects {
		script += " " + quote("--lockfile=:"+p.Lockfile) // the colon leaves the format to the name, which may have one
	}
	out, err := folder{tree, "."}.try(ctx, scanner, script)
	if err != nil {
		return nil, err
	}
	var report osvReport
	if out.Code != exitNoPackages && json.Unmarshal([]byte(out.Stdout), &report) != nil {
		return nil, out.refusal(scanner)
	}
	scanned := map[string]bool{}
	for _, result := range report.Results {
		lockfile, _ := filepath.Rel(tree.Dir, result.Source.Path)
		scanned[lockfile] = true
		for _, p := range result.Packages {
			v := Vulnerable{Package: Package{Ecosystem: Ecosystem(p.Package.Ecosystem), Dir: path.Dir(lockfile), Name: p.Package.Name, Version: p.Package.Version}}
			v.Fixed = lowestFixed(v.Package, p.Vulnerabilities)
			for _, group := range p.Groups {
				v.Advisories = append(v.Advisories, advisoryOf(v.Package, group.IDs, p.Vulnerabilities))
			}
			if len(v.Advisories) > 0 {
				found = append(found, v.asLocked())
			}
		}
	}
	if out.Code != exitNoPackages && (out.Code > exitFindings || strings.TrimSpace(out.Stderr) != "") {
		return found, out.refusal(scanner)
	}
	for _, p := range projects {
		if !scanned[p.Lockfile] && !p.isEmpty(ctx) {
			return found, refusef("%s skipped %s", scanner, p.Lockfile)
		}
	}
	return found, nil
}

func (p Project) isEmpty(ctx context.Context) bool {
	if p.Manager == nil {
		return false
	}
	packages, err := p.Locked(ctx)
	return err == nil && len(packages) == 0
}

// asLocked writes the versions as the ecosystem does.
func (v Vulnerable) asLocked() Vulnerable {
	if v.Ecosystem == Go && v.Name != Toolchain {
		if v.Version = "v" + v.Version; v.Fixed != "" {
			v.Fixed = "v" + v.Fixed
		}
	}
	return v
}

func advisoryOf(p Package, ids []string, records []osvRecord) (a Advisory) {
	for _, r := range records {
		if slices.Contains(ids, r.ID) {
			a = Advisory{cmp.Or(a.ID, r.ID), cmp.Or(a.Summary, plain.Line(r.Summary, reasonBytes)), a.Fixable || r.fixAfter(p, p.Version) != ""}
		}
	}
	return a
}

// fixAfter returns the version that ends the affected range in which a version lies, or "".
func (r osvRecord) fixAfter(p Package, version string) string {
	for _, affected := range r.Affected {
		if Ecosystem(affected.Package.Ecosystem) != p.Ecosystem || !sameName(p, affected.Package.Name) {
			continue
		}
		for _, versions := range affected.Ranges {
			inside := false
			for _, event := range versions.Events {
				switch {
				case versions.Type == "GIT":
				case event.Introduced != "":
					inside = event.Introduced == "0" || Compare(event.Introduced, version) <= 0
				case inside && event.Fixed != "" && Compare(version, event.Fixed) < 0:
					return event.Fixed
				}
			}
		}
	}
	return ""
}

func sameName(p Package, name string) bool {
	return name == p.Name || p.Ecosystem == PyPI && pythonName(name) == pythonName(p.Name)
}

// lowestFixed goes on from fix to fix, since one record's may lie in a range of another's.
func lowestFixed(p Package, records []osvRecord) (fixed string) {
	for moved := true; moved; {
		moved = false
		for _, r := range records {
			if next := r.fixAfter(p, cmp.Or(fixed, p.Version)); next != "" {
				fixed, moved = next, true
			}
		}
	}
	return fixed
}
