package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// A view is the part of the host's files that a command sees.
type view struct {
	home     string                 // the user's, resolved
	paths    map[string]helper.Path // by resolved name
	writable []string               // a command may have planted anything in these
	private  []string               // the policy's hidden folders
}

// homeSecrets stay hidden even if the operator makes the home folder readable.
var homeSecrets = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
	".yarnrc", ".yarnrc.yml", ".config/pnpm", ".pip", ".config/pip", ".config/uv", ".config/go/env", ".pgpass",
	".cargo/credentials", ".cargo/credentials.toml", ".config/git/credentials", ".config/gh", ".config/gcloud", ".config/temporalio",
	".m2/settings.xml", ".m2/settings-security.xml", ".gem/credentials", ".bundle/config", ".config/composer/auth.json", ".composer/auth.json",
	".gradle/gradle.properties", ".local/share/keyrings",
}

func newView(policy Policy) (*view, error) {
	v := &view{paths: map[string]helper.Path{}}
	if home, err := os.UserHomeDir(); err == nil {
		v.home, _ = resolve(home)
	}
	if err := v.addWorkspace(policy); err != nil {
		return nil, err
	}
	for _, path := range systemPaths {
		v.add(path, helper.Read)
	}
	for _, path := range policy.Hide {
		if name := v.add(path, helper.Hidden); name != "" {
			v.private = append(v.private, name)
		}
	}
	for _, path := range policy.ReadPaths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(v.home, rest)
		}
		if name, _ := resolve(path); slices.ContainsFunc([]string{"/proc", "/dev", "/tmp", "/var/tmp"}, below(name)) {
			return nil, fault.Finalf("sandbox.read_paths: %s would replace the sandbox's own /tmp, /dev or /proc: name a folder below it", path)
		}
		if !v.planted(path) {
			v.add(path, helper.Read)
		}
	}
	return v, nil
}

func (v *view) addWorkspace(policy Policy) error {
	for _, dir := range []string{policy.Dir, policy.CacheDir} {
		if err := v.addWritable(dir); err != nil {
			return err
		}
	}
	if cache := policy.extra("GOCACHE"); filepath.IsAbs(cache) && !v.planted(cache) {
		if err := v.addWritable(cache); err != nil {
			return err
		}
	}
	if policy.GitDir != "" && v.planted(policy.GitDir) {
		return fault.Finalf("the git directory %s must lie outside the checkout and the cache, which commands can write", policy.GitDir)
	}
	v.add(policy.GitDir, helper.Read)
	return nil
}

func (v *view) addWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the sandbox's cache: %w", err)
	}
	v.writable = append(v.writable, v.add(dir, helper.Write))
	return nil
}

// add makes a rule and returns the path's resolved name, or "" if it does not exist.
func (v *view) add(path string, access helper.Access) string {
	name, links := resolve(path)
	if name == "" {
		return ""
	}
	if access > v.paths[name].Access {
		v.paths[name] = helper.Path{Name: name, Access: access}
	}
	if access != helper.Hidden {
		for _, link := range links {
			v.paths[link.Name] = link
		}
	}
	return name
}

// offer makes readable a path that we found, rather than were given, unless it
// would show too much. It returns the resolved name, or "" if it declines.
func (v *view) offer(path string) string {
	name, _ := resolve(path)
	tooWide := slices.ContainsFunc([]string{v.home, "/tmp", "/var/tmp", "/dev", "/proc", "/run", "/home"}, below(name))
	if name == "" || tooWide || v.planted(path) {
		return ""
	}
	if access := cmp.Or(v.paths[name].Access, v.above(name)); access != helper.Read && v.inPrivate(name) {
		return ""
	}
	return v.add(path, helper.Read)
}

// inPrivate reports whether a hidden folder holds the name, outside a virtual
// environment: people keep that in their project, and its tests need it.
func (v *view) inPrivate(name string) bool {
	for _, root := range v.private {
		if !helper.Within(name, root) {
			continue
		}
		dir := name
		for dir != root && !exists(filepath.Join(dir, "pyvenv.cfg")) {
			dir = filepath.Dir(dir)
		}
		if dir == root {
			return true
		}
	}
	return false
}

// planted reports whether a command could have decided where the path leads.
func (v *view) planted(path string) bool {
	name, links := resolve(path)
	for _, step := range append(links, helper.Path{Name: name}, helper.Path{Name: path}) {
		if slices.ContainsFunc(v.writable, func(dir string) bool { return helper.Within(step.Name, dir) }) {
			return true
		}
	}
	return false
}

// hideSecrets covers credentials and sockets that the readable folders happen to hold.
func (v *view) hideSecrets() {
	secrets := append(privateFiles("/etc"), hostSockets()...)
	if v.home != "" {
		for _, name := range homeSecrets {
			secrets = append(secrets, filepath.Join(v.home, name))
		}
		if _, asked := v.paths[v.home]; !asked && !slices.Contains(systemPaths, v.home) {
			secrets = append(secrets, v.home)
		}
	}
	for _, path := range secrets {
		name, _ := resolve(path)
		if _, asked := v.paths[name]; name != "" && !asked && !v.planted(path) && v.above(name) == helper.Read {
			v.add(name, helper.Hidden)
		}
	}
}

// hideMissing makes each folder that is to be hidden and would be readable once
// it appeared, since only what exists can be covered.
func (v *view) hideMissing(folders []string) error {
	for _, folder := range folders {
		existing := folder
		for !exists(existing) {
			existing = filepath.Dir(existing)
		}
		name, _ := resolve(existing)
		if existing == folder || cmp.Or(v.paths[name].Access, v.above(name)) != helper.Read {
			continue
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return fmt.Errorf("make a folder that commands must not see: %w", err)
		}
		v.add(folder, helper.Hidden)
	}
	return nil
}

// privateFiles lists what not everyone may read below root. A command keeps the
// worker's uid, and so could read what that user owns: as root, /etc/shadow.
func privateFiles(root string) []string {
	var found []string
	root, _ = resolve(root)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil // what we cannot read, a command cannot either
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			found = append(found, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return found
}

// above returns the access that a name inherits.
func (v *view) above(name string) helper.Access {
	for name != "/" {
		name = filepath.Dir(name)
		if rule, ok := v.paths[name]; ok {
			return rule.Access
		}
	}
	return helper.Hidden
}

// rules lists, parents first, the rules that change anything.
func (v *view) rules() []helper.Path {
	rules := slices.DeleteFunc(slices.Collect(maps.Values(v.paths)), func(p helper.Path) bool {
		inherited := v.above(p.Name)
		return p.Access == inherited || p.Access == helper.Link && inherited != helper.Hidden
	})
	slices.SortFunc(rules, func(a, b helper.Path) int { return cmp.Compare(a.Name, b.Name) })
	return rules
}

const maxLinks = 40

// resolve is filepath.EvalSymlinks that also returns the links on the way,
// which the sandbox needs for the path to work as spelt. The name is "" if the
// path is relative or leads nowhere.
func resolve(path string) (name string, links []helper.Path) {
	if !filepath.IsAbs(path) {
		return "", nil
	}
	name = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(name, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", links
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			name = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			return "", links
		}
		links = append(links, helper.Path{Name: next, Access: helper.Link, Target: target})
		if filepath.IsAbs(target) {
			name = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return name, links
}

// below returns a test for being root or lying below it. Nothing lies below "".
func below(root string) func(string) bool {
	return func(path string) bool { return root != "" && helper.Within(path, root) }
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
