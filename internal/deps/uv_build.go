package deps

import (
	"context"
	"regexp"
	"slices"
)

var (
	buildSection  = regexp.MustCompile(`^build-system\.requires$`)
	hasUpperBound = regexp.MustCompile(`<|~=|==`)
)

// FindBuildUpdates returns the build requirements of a uv project whose range rules out their newest
// release. No lockfile has them, so each one's Version is that range, and Apply cannot move it.
func (p Project) FindBuildUpdates(ctx context.Context) (updates []Update, err error) {
	u, ok := p.Manager.(uv)
	if !ok {
		return nil, nil
	}
	data, err := u.read(pythonManifest)
	if err != nil {
		return nil, err
	}
	texts := tomlStrings(decode(string(data)))
	var bounded []requirement
	var names []string
	for _, r := range requirementsUnder(texts, buildSection) {
		hasOwnSource := slices.ContainsFunc(texts, func(s tomlString) bool { // so its name must not go to the default index
			return len(s.keys) > 3 && s.keys[2] == "sources" && pythonName(s.keys[3]) == r.name
		})
		if hasUpperBound.MatchString(r.versions) && !hasOwnSource {
			bounded, names = append(bounded, r), append(names, r.name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	newest, err := u.compile(ctx, names)
	for _, r := range bounded {
		if to, found := newest[r.name]; found && !admits(PyPI, r.versions, to.Version) {
			updates = append(updates, Update{Package: Package{Ecosystem: PyPI, Dir: u.dir, Name: r.name, Version: r.versions}, To: to})
		}
	}
	return updates, err
}
