package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

const (
	npmLockfile = "package-lock.json"
	npmQuiet    = " --ignore-scripts --no-audit --no-fund"
	npmModules  = "node_modules/"
	// npmSmall starts npm with V8 set for size, which saves a quarter of its memory where a package has thousands of releases.
	// NODE_OPTIONS does not take these flags, so a version manager's shim goes without.
	npmSmall = `npm=$(command -v npm); node=
if head -c 20 "$npm" | grep -qx '#!/usr/bin/env node'; then node='node --optimize-for-size --no-opt'; fi
$node "$npm"`
)

var (
	npmSections = []string{"dependencies", "devDependencies", "optionalDependencies"}
	// npmElsewhere matches a range that is an address, a path or an alias.
	npmElsewhere = regexp.MustCompile(`[:/]`)
	npmUnknown   = regexp.MustCompile(`\bE40[134]\b`)
)

type npm struct {
	folder
	known map[string]npmReleases
}

type npmReleases struct {
	releases []Release
	latest   string
	peers    Peers
	err      error
}

func newNPM(f folder) Manager { return &npm{f, map[string]npmReleases{}} }

type npmLock struct {
	Version      int `json:"lockfileVersion"`
	Packages     map[string]npmEntry
	Dependencies map[string]npmOldEntry // all that version 1 has
}

type npmEntry struct {
	Name, Version, Resolved string
	PeerDependencies        json.RawMessage
}

// npmRanges reads one section of a manifest. Old releases have all sorts there, and npm ignores what is no object.
func npmRanges(section json.RawMessage) (ranges map[string]string) {
	_ = json.Unmarshal(section, &ranges)
	return ranges
}

type npmOldEntry struct {
	npmEntry
	Dependencies map[string]npmOldEntry
}

// fromRegistry is false of links, aliases and what comes from git or a file.
func (e npmEntry) fromRegistry(name string) bool {
	return parseVersion(e.Version).numbers != nil && cmp.Or(e.Name, name) == name && (e.Resolved == "" || strings.HasPrefix(e.Resolved, "http"))
}

// installed yields the name and version of each copy of a package from a registry.
func (lock npmLock) installed(yield func(name, version string) bool) {
	for place, entry := range lock.Packages {
		if at := strings.LastIndex(place, npmModules); at >= 0 {
			if name := place[at+len(npmModules):]; entry.fromRegistry(name) && !yield(name, entry.Version) {
				return
			}
		}
	}
}

func (n *npm) readLock() (lock npmLock, err error) {
	if err := n.decode(npmLockfile, json.Unmarshal, &lock); err != nil || lock.Packages != nil {
		return lock, err
	}
	lock.Packages = map[string]npmEntry{"": {}}
	var flatten func(dir string, entries map[string]npmOldEntry)
	flatten = func(dir string, entries map[string]npmOldEntry) {
		for name, entry := range entries {
			lock.Packages[dir+npmModules+name] = entry.npmEntry
			flatten(dir+npmModules+name+"/", entry.Dependencies)
		}
	}
	flatten("", lock.Dependencies)
	return lock, nil
}

// npmRequirement is one line of a package.json, and the version that the lockfile gives it.
type npmRequirement struct{ manifest, section, name, versions, locked string }

// requirements reads the manifests of the project and of its workspaces.
func (n *npm) requirements(lock npmLock) (all []npmRequirement, err error) {
	for _, dir := range slices.Sorted(maps.Keys(lock.Packages)) {
		manifest := path.Join(dir, "package.json")
		if !slices.Contains(n.tree.Paths, path.Join(n.dir, manifest)) || strings.Contains(dir, npmModules) {
			continue
		}
		var sections map[string]json.RawMessage
		if err := n.decode(manifest, json.Unmarshal, &sections); err != nil {
			return nil, err
		}
		for _, section := range npmSections {
			ranges := npmRanges(sections[section])
			for _, name := range slices.Sorted(maps.Keys(ranges)) {
				entry, nested := lock.Packages[path.Join(dir, npmModules, name)]
				if !nested {
					entry = lock.Packages[npmModules+name]
				}
				if entry.fromRegistry(name) && !npmElsewhere.MatchString(ranges[name]) {
					all = append(all, npmRequirement{manifest, section, name, ranges[name], entry.Version})
				}
			}
		}
	}
	return all, nil
}

func (n *npm) Locked(context.Context) (packages []Package, err error) {
	lock, err := n.readLock()
	if err != nil {
		return nil, err
	}
	requirements, err := n.requirements(lock)
	for name, version := range lock.installed {
		direct := slices.ContainsFunc(requirements, func(r npmRequirement) bool { return r.name == name && r.locked == version })
		packages = append(packages, Package{Ecosystem: NPM, Dir: n.dir, Name: name, Version: version, Direct: direct})
	}
	slices.SortFunc(packages, func(a, b Package) int { return cmp.Or(cmp.Compare(a.Name, b.Name), Compare(a.Version, b.Version)) })
	return slices.Compact(packages), err
}

// view asks the registry about packages. `npm view` takes one, but it also takes each of a project's
// workspaces by its name, so a scratch project with a workspace for each spares starting npm again and again.
func (n *npm) view(ctx context.Context, names []string) error {
	script := `scratch=$(mktemp -d); [ ! -f .npmrc ] || cp .npmrc "$scratch"; cd "$scratch"; echo '{"workspaces": ["*"]}' >package.json` + "\n"
	for i, name := range names {
		quoted, _ := json.Marshal(name)
		script += fmt.Sprintf("mkdir %d; printf '{\"name\": %%s}' %s >%[1]d/package.json\n", i, quote(string(quoted)))
	}
	printed, err := n.run(ctx, "npm", script+npmSmall+" view --workspaces --json . name dist-tags.latest versions time peerDependencies")
	if err != nil {
		return err
	}
	lock, err := n.readLock()
	if err != nil {
		return err
	}
	var viewed map[string]struct {
		Latest   string          `json:"dist-tags.latest"`
		Versions json.RawMessage // a list, unless there is only one
		Time     map[string]json.RawMessage
		Peers    json.RawMessage `json:"peerDependencies"`
	}
	if err := json.Unmarshal([]byte(printed), &viewed); err != nil {
		return refusef("what npm view printed cannot be read (it takes npm 7 or later): %v", err)
	}
	for _, name := range names {
		v := viewed[name]
		known, versions := npmReleases{latest: v.Latest}, []string{v.Latest}
		known.peers = Peers{Locked: npmRanges(lock.Packages[npmModules+name].PeerDependencies), Latest: npmRanges(v.Peers)}
		if v.Latest == "" {
			known.err = refusef("the registry names no latest version of %s", name)
		}
		_ = json.Unmarshal(v.Versions, &versions)
		for _, version := range versions {
			release := Release{Version: version}
			_ = json.Unmarshal(v.Time[version], &release.At) // some registries keep no dates
			known.releases = append(known.releases, release)
		}
		n.known[name] = known
	}
	return nil
}

func (n *npm) Newest(ctx context.Context, queries []Query) (answers []Answer, err error) {
	var names []string
	for _, q := range queries {
		if _, known := n.known[q.Name]; !known {
			names = append(names, q.Name)
		}
	}
	err = askInBatches(names, npmUnknown, func(names []string) error { return n.view(ctx, names) },
		func(name string, err error) { n.known[name] = npmReleases{err: err} })
	for _, q := range queries {
		known := n.known[q.Name]
		if q.Below == "" { // what lies above the tag is not meant for everyone yet
			q.Below, q.OrEqual = known.latest, parseVersion(known.latest).stage() >= 0
		}
		answers = append(answers, Answer{q.pick(known.releases), known.peers, known.err})
	}
	return answers, err
}

func (n *npm) Set(ctx context.Context, updates []Update, cutoff time.Time) error {
	lock, err := n.readLock()
	if err != nil {
		return err
	}
	requirements, err := n.requirements(lock)
	if err != nil {
		return err
	}
	resolve := func(command string, before time.Time) error {
		_, err := n.run(ctx, "npm", fmt.Sprintf("npm --package-lock-only --lockfile-version %d --before %s%s %s",
			max(lock.Version, 1), before.UTC().Add(time.Second).Format(time.RFC3339), npmQuiet, command))
		return err
	}
	exact, final := slices.Clone(requirements), slices.Clone(requirements)
	for _, u := range updates {
		if u.To.At.After(cutoff) { // a person has asked for it all the same
			cutoff = u.To.At
		}
		if len(u.Fixes) > 0 { // only a date makes npm stop at a version of what other packages need
			date, err := n.keepingCopies(ctx, u.Name, cmp.Or(u.To.At, cutoff))
			if err == nil {
				err = resolve("update -- "+quote(u.Name), date)
			}
			if err != nil {
				return err
			}
		}
		for i, r := range requirements {
			if r.name == u.Name && r.locked == u.Version {
				exact[i].versions = u.To.Version
				if final[i].versions, err = widen(r.versions, u); err != nil {
					return err
				}
			}
		}
	}
	if len(updates) > 1 && !slices.ContainsFunc(updates, func(u Update) bool { return !u.Major() }) {
		if err := n.unlock(requirements, exact, func(command string) error { return resolve(command, cutoff) }); err != nil {
			return err
		}
	}
	// `npm install NAME@VERSION` would sort the manifest and choose the kind of range. So it is given exact versions first, and then the real ranges.
	for _, next := range [][]npmRequirement{exact, final} {
		if slices.Equal(requirements, next) {
			continue
		}
		for i, r := range next {
			if r != requirements[i] {
				if _, err := n.edit(r.manifest, r.writeInto); err != nil {
					return err
				}
			}
		}
		if err := resolve("install", cutoff); err != nil {
			return err
		}
		requirements = next
	}
	return nil
}

// unlock takes the requirements that are to change out of the lockfile, and leaves the manifests as they are.
// npm moves one package at a time, and would refuse each for the old peer ranges of the others.
func (n *npm) unlock(old, next []npmRequirement, resolve func(command string) error) error {
	names, manifests := map[string][]string{}, Edits{}
	for i, r := range old {
		data, err := n.read(r.manifest)
		if err != nil {
			return err
		}
		if manifests[path.Join(n.dir, r.manifest)] = string(data); r != next[i] {
			names[path.Dir(r.manifest)] = append(names[path.Dir(r.manifest)], r.name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(names)) {
		command := "uninstall "
		if dir != "." {
			command += quote("--workspace=" + dir)
		}
		if err := resolve(command + " -- " + quote(names[dir]...)); err != nil {
			return err
		}
	}
	return manifests.Write(n.tree.Dir)
}

// keepingCopies moves a date up to that of a package's youngest locked copy, since `npm update` resolves every copy anew.
func (n *npm) keepingCopies(ctx context.Context, name string, date time.Time) (time.Time, error) {
	locked, err := n.Locked(ctx)
	if err == nil {
		_, err = n.Newest(ctx, []Query{{Package: Package{Name: name}}})
	}
	for _, r := range n.known[name].releases {
		if r.At.After(date) && slices.ContainsFunc(locked, func(p Package) bool { return p.Name == name && p.Version == r.Version }) {
			date = r.At
		}
	}
	return date, err
}

// npmRange returns where a package.json gives a package's range, or nil.
func npmRange(manifest *hujson.Value, section, name string) *hujson.Value {
	return manifest.Find("/" + section + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name))
}

// writeInto puts the range into a package.json, and leaves every other byte as it is.
func (r npmRequirement) writeInto(text string) (string, error) {
	document, err := hujson.Parse([]byte(text))
	if err != nil {
		return "", refusef("%s cannot be read: %v", r.manifest, err)
	}
	value := npmRange(&document, r.section, r.name)
	if value == nil {
		return "", refusef("%s does not name %s", r.manifest, r.name)
	}
	return text[:value.StartOffset] + `"` + r.versions + `"` + text[value.EndOffset:], nil
}

func (n *npm) Download(ctx context.Context, _ []Package) error {
	_, err := n.run(ctx, "npm", "npm ci"+npmQuiet)
	return err
}

func (n *npm) Locks(dir string) bool {
	lock, _ := n.readLock() // Locked tells of one that cannot be read
	_, member := lock.Packages[dir]
	return member
}
