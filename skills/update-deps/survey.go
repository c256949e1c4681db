package updatedeps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
)

const namesBytes = 150

// survey is the facts of one run.
type survey struct {
	locked     []deps.Package
	newer      []deps.Newer
	build      []deps.Update // of build requirements
	vulnerable []vulnerable
	scan       state.ScanResult
	pulls      []redPull
	// failures are what kept something from being checked, and limits are what never is.
	failures, limits []string
	partial          bool // updates may be missing that an earlier run found
}

// vulnerable is a package with advisories, and the release that fixes it, or why there is none.
type vulnerable struct {
	deps.Vulnerable
	fix deps.Release
	why string
}

func (r *run) survey(ctx context.Context) (s survey, err error) {
	tree, err := r.tools.PrepareBare(ctx, r.Head)
	if err != nil {
		return s, err
	}
	projects, unlocked := deps.Projects(tree)
	r.projects = projects
	if len(unlocked) > 0 {
		s.limits = append(s.limits, "not checked, for want of a lockfile: "+plain.List(unlocked, namesBytes))
	} else if len(projects) == 0 {
		s.limits = append(s.limits, "no lockfile was found")
	}
	bots := botsSetUp(tree.Paths, func(file string) []byte {
		data, _ := r.tools.ReadFile(ctx, r.Head, file, configBytes) // a link is no config of theirs
		return data
	})
	for _, p := range projects {
		if err := s.tolerate(p.Lockfile+" was not checked", r.surveyProject(ctx, &s, p, bots[p.Ecosystem])); err != nil {
			return s, err
		}
	}
	s.partial = len(s.failures) > 0
	if err := r.scan(ctx, &s, tree, len(unlocked) == 0); err != nil {
		return s, err
	}
	if s.pulls, err = r.redPulls(ctx); err != nil && ctx.Err() == nil {
		s.failures, s.partial = append(s.failures, "the bots' pull requests were not read: "+err.Error()), true
	}
	return s, ctx.Err()
}

// tolerate notes a tool's refusal, so that the rest is still checked, and returns any other error.
func (s *survey) tolerate(what string, err error) error {
	if refusal, ok := errors.AsType[*deps.Refusal](err); ok {
		s.failures = append(s.failures, what+": "+refusal.Reason)
		return nil
	}
	return err
}

func (r *run) surveyProject(ctx context.Context, s *survey, p deps.Project, bot string) error {
	if p.Manager == nil {
		s.limits = append(s.limits, p.Lockfile+" is checked only for advisories: updates take Go, npm, uv or Cargo")
		return nil
	}
	locked, err := p.Locked(ctx)
	if s.locked = append(s.locked, locked...); err != nil {
		return err
	}
	if bot != "" {
		s.limits = append(s.limits, fmt.Sprintf("routine updates of %s are left to %s", p.Lockfile, bot))
		return nil
	}
	newer, err := p.FindNewer(ctx, slices.DeleteFunc(locked, func(pkg deps.Package) bool { return !pkg.Direct }), r.oldEnough)
	s.newer = append(s.newer, newer...)
	var failed []string
	for _, n := range newer {
		if errors.Is(n.Err, deps.ErrOtherPython) { // which nobody could mend
			s.limits = append(s.limits, n.Name+" is not checked: "+n.Err.Error())
		} else if n.Err != nil {
			failed, err = append(failed, n.Name), n.Err
		}
	}
	if len(failed) > 0 {
		return s.tolerate("not checked: "+plain.List(failed, namesBytes/2), err)
	}
	if err != nil {
		return err
	}
	build, err := p.FindBuildUpdates(ctx)
	s.build = append(s.build, build...)
	return s.tolerate("the build requirements beside "+p.Lockfile+" were not checked", err)
}

// scan looks for advisories, and for the release that fixes each. whole says that every manifest has its lockfile.
func (r *run) scan(ctx context.Context, s *survey, tree deps.Tree, whole bool) error {
	if s.scan = state.ScanUnknown; len(r.projects) == 0 {
		return nil
	}
	found, err := deps.Scan(ctx, tree, r.projects, r.Project.Config.Updates.OfflineDatabase)
	switch {
	case err != nil || !whole:
	case slices.ContainsFunc(found, func(v deps.Vulnerable) bool { return !isToolchain(v.Package) }):
		s.scan = state.ScanFound
	default:
		s.scan = state.ScanClean
	}
	if err := s.tolerate("advisories are unknown", err); err != nil {
		return err
	}
	for _, v := range found {
		s.vulnerable = append(s.vulnerable, vulnerable{Vulnerable: v, why: "it cannot be updated from here"})
	}
	for _, p := range r.projects {
		if err := s.tolerate("no fixes were looked up for "+p.Lockfile, s.findFixes(ctx, p)); err != nil {
			return err
		}
	}
	return nil
}

func isToolchain(p deps.Package) bool { return p.Ecosystem == deps.Go && p.Name == deps.Toolchain }

func (s *survey) findFixes(ctx context.Context, p deps.Project) error {
	var fixable []*vulnerable
	var asked []deps.Vulnerable
	for i := range s.vulnerable {
		v := &s.vulnerable[i]
		at := slices.IndexFunc(s.locked, func(l deps.Package) bool {
			return p.Has(l) && l.Name == v.Name && deps.Compare(l.Version, v.Version) == 0
		})
		switch {
		case !p.Has(v.Package) || p.Manager == nil:
		case isToolchain(v.Package):
			v.why = "this is the oldest Go that go.mod allows: build with a current one"
		case v.Fixed == "":
			v.why = "no release fixes it yet"
		case at >= 0:
			v.Package, v.why = s.locked[at], "the registry does not offer its fix, "+v.Fixed
			fixable, asked = append(fixable, v), append(asked, v.Vulnerable)
		}
	}
	answers, err := p.FindFixes(ctx, asked)
	for i, answer := range answers {
		if v := fixable[i]; answer.Version != "" {
			v.fix, v.why = answer.Release, ""
		}
	}
	return err
}
