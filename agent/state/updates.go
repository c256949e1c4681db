package state

import (
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
)

// UpdateKind says what an action for an update will take.
type UpdateKind string

// The kinds of update that are actions of their own.
const (
	UpdateUntried UpdateKind = "untried" // it needs an author only if the tests fail
	UpdateFailing UpdateKind = "failing"
)

// ScanResult is what came of looking for advisories.
type ScanResult string

// The results of a scan.
const (
	ScanClean   ScanResult = "clean"
	ScanFound   ScanResult = "found"
	ScanUnknown ScanResult = "unknown" // it failed, or left something out
)

// Updates is how the dependencies stood when update-deps last ran. It stays on disk, with the skill's report.
type Updates struct {
	CheckedAt  time.Time  `json:"checked_at"`
	Outdated   int        `json:"outdated"`
	Vulnerable int        `json:"vulnerable"`
	Advisories ScanResult `json:"advisories"`
	// Unchecked says what was not looked at, and why.
	Unchecked []string     `json:"unchecked,omitempty"`
	Packages  []Dependency `json:"packages,omitempty"` // the vulnerable first, and then what is held back
}

// Dependency is a package that is outdated or vulnerable, and what becomes of that.
type Dependency struct {
	Ecosystem  string   `json:"ecosystem"`
	Dir        string   `json:"dir"`
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	Newer      string   `json:"newer,omitempty"`
	Advisories []string `json:"advisories,omitempty"`
	Why        string   `json:"why"`
	Source     string   `json:"source,omitempty"` // of the action that would update it
}

// UpdateBarred is why an update is not proposed again.
const UpdateBarred = "its change was rejected or given up"

// Summary says it in a line. Only what was checked whole is up to date.
func (u Updates) Summary() string {
	var parts []string
	if u.Outdated > 0 {
		parts = append(parts, plain.Count(u.Outdated, "package")+" outdated")
	}
	if u.Vulnerable > 0 {
		parts = append(parts, fmt.Sprintf("%d vulnerable", u.Vulnerable))
	}
	switch {
	case u.Advisories == ScanUnknown:
		parts = append(parts, "advisories unknown")
	case len(u.Unchecked) > 0:
		parts = append(parts, "not all checked")
	case len(parts) == 0:
		parts = append(parts, "up to date")
	}
	if u.Advisories == ScanClean {
		parts = append(parts, "no advisory")
	}
	return strings.Join(parts, ", ")
}

// Lines gives one for each thing that was not checked, and for the first packages.
func (u Updates) Lines() (lines []string) {
	const listed, lineBytes = 20, 400
	for _, unchecked := range u.Unchecked {
		lines = append(lines, plain.Line(unchecked, lineBytes))
	}
	for _, d := range u.Packages[:min(len(u.Packages), listed)] {
		lines = append(lines, plain.Line(d.String(), lineBytes))
	}
	if more := len(u.Packages) - listed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which `ooda status --json` lists", more))
	}
	return lines
}

func (d Dependency) String() string {
	line := d.Name + " " + d.Version
	if d.Newer != "" {
		line += " → " + d.Newer
	}
	if d.Dir != "." {
		line += " in " + d.Dir
	}
	if len(d.Advisories) > 0 {
		line += " (" + plain.List(d.Advisories, 70) + ")"
	}
	return line + ": " + d.Why
}
