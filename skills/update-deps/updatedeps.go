// Package updatedeps is the built-in skill that keeps dependencies current and safe.
package updatedeps

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/workspace"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

// The checkouts: in one only the package managers run, and in the other the new versions do.
const (
	toolSlot  = "updates"
	trialSlot = "updates-trial"
)

// Input is what one run may use.
type Input struct {
	Project workspace.Options
	Forge   forge.Forge
	Head    string
	Now     time.Time
	LogPath string
	Memory  Memory
	Fates   engine.Fates
	// ReadOnly says why nothing may be proposed, or is empty.
	ReadOnly string
	// TestCommand is what a change is tested with here, and Flaky are the tests that may fail by chance.
	TestCommand string
	Flaky       []state.Flake
}

// Output is what a run found, and the change that it proposes, if any.
type Output struct {
	Report state.Report
	Memory Memory
	Patch  []byte
	Group  Group // that the patch makes
}

// Memory is what one run leaves for the next, and for the changes that come of it.
type Memory struct {
	// Seen is when each release that has no date was first offered.
	Seen map[string]time.Time `json:"seen,omitempty"`
	// Breaking has the releases that trials have found guilty.
	Breaking map[string]Breakage `json:"breaking,omitempty"`
	Groups   []Group             `json:"groups,omitempty"` // that are new, open or rejected
	Tasks    map[string]Task     `json:"tasks,omitempty"`  // by source
}

// Breakage is how the tests fail with a release.
type Breakage struct {
	Summary  string `json:"summary"`
	Evidence string `json:"evidence,omitempty"`
	// NeedsNetwork says that they could not even be set up without it.
	NeedsNetwork bool `json:"needs_network,omitempty"`
}

// Group is updates that go in as one change.
type Group struct {
	Source  string        `json:"source"`
	Title   string        `json:"title"`
	Listing string        `json:"listing,omitempty"` // of all that moves
	Updates []deps.Update `json:"updates"`
}

// releaseKey names a release within a project.
func releaseKey(p deps.Package, version string) string {
	return string(p.Ecosystem) + " " + p.Dir + " " + p.Name + " " + version
}

func keyOf(u deps.Update) string { return releaseKey(u.Package, u.To.Version) }

// run is one run of the skill.
type run struct {
	Input
	tools    *workspace.Workspace
	projects []deps.Project
	seen     map[string]time.Time // what is still offered of Memory.Seen, and what is new; nil where no first sight can be kept
}

func begin(ctx context.Context, in Input) (*run, error) {
	if database := in.Project.Config.Updates.OfflineDatabase; database != "" {
		in.Project.Config.Sandbox.ReadPaths = append(slices.Clone(in.Project.Config.Sandbox.ReadPaths), database)
	}
	tools, err := workspace.Open(ctx, in.Project, toolSlot)
	return &run{Input: in, tools: tools}, err
}

// Run looks the dependencies over, and makes the patch of those updates that pass the tests.
func Run(ctx context.Context, in Input) (out Output, err error) {
	r, err := begin(ctx, in)
	if err != nil {
		return out, err
	}
	defer func() { _ = r.tools.Close() }()
	r.seen = map[string]time.Time{}
	found, err := r.survey(ctx)
	if err != nil {
		return out, err
	}
	p := newPlan(found, in, r.oldEnough)
	for _, fixes := range []bool{true, false} { // nothing waits for fixes that cannot go in
		if group := p.group(fixes); len(group) > 0 && out.Patch == nil {
			if out.Patch, out.Group, err = r.propose(ctx, group); err != nil {
				return out, err
			}
		}
	}
	out.Report, out.Memory = p.conclude(out.Group)
	if out.Memory.Seen = r.seen; found.partial {
		maps.Copy(out.Memory.Seen, in.Memory.Seen)
	}
	return out, nil
}

// cutoff is the date of the youngest release that may be taken.
func (in Input) cutoff() time.Time { return in.Now.Add(-in.Project.Config.Updates.MinAge.Duration()) }

// oldEnough counts the age of a release with no date from our first sight of it.
func (r *run) oldEnough(p deps.Package, release deps.Release) bool {
	if release.At.IsZero() && r.seen != nil {
		key := releaseKey(p, release.Version)
		if release.At = r.Memory.Seen[key]; release.At.IsZero() {
			release.At = r.Now
		}
		r.seen[key] = release.At
	}
	return r.Project.Config.Updates.MinAge == 0 || !release.At.After(r.cutoff())
}
