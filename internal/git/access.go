package git

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

// setting is one entry of git's config.
type setting struct{ key, value string }

var (
	// transportKey matches the settings that say how a remote is reached.
	transportKey = regexp.MustCompile(`^(credential|http|url|ssh|protocol)\.|^core\.(sshcommand|gitproxy)$|^remote\.origin\.(url|pushurl|proxy|uploadpack|receivepack|vcs)$`)
	// harmlessKey matches those that neither start a program nor let a third party listen.
	harmlessKey = regexp.MustCompile(`^url\.|^http\.(.*\.)?(extraheader|version|postbuffer)$|^credential\.(.*\.)?(username|usehttppath)$|^remote\.origin\.(push)?url$`)
	helperKey   = regexp.MustCompile(`^credential\.(.*\.)?helper$`)
	stockHelper = regexp.MustCompile(`^(|cache( --timeout[= ]\d+)?|osxkeychain|libsecret|manager(-core)?)$`)
	storeHelper = regexp.MustCompile(`^store( --file[= ]["']?([^"'$;&|<>` + "`" + `]+)["']?)?$`)

	// transportVariable matches those of git's own variables that say how a remote is reached.
	transportVariable = regexp.MustCompile(`^GIT_(SSH|SSL_|PROXY_|HTTP_|ASKPASS$)`)
	configVariable    = regexp.MustCompile(`^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)=`)
)

// OriginRemote returns the remote "origin", reached as the operator's own git would reach it: with their
// credential helpers, SSH set-up and rewritten addresses. Those may read any of our variables but the withheld.
//
// Only the user's and the system's config may name a program, a proxy or a certificate, since a
// repository's can come with an archive. What that includes, perhaps a tracked file, counts for nothing.
func (r *Repo) OriginRemote(ctx context.Context, withheld []string) (Remote, error) {
	a, err := r.readAccess(ctx)
	if err != nil {
		return Remote{}, err
	}
	address := a.first("remote.origin.url")
	if address == "" {
		return Remote{}, fault.Finalf("%s has no remote named origin: add one with `git remote add origin URL`, or set forge.kind to local", r.Root())
	}
	fetch := cmp.Or(a.rewritten(address, "insteadof"), address)
	push := cmp.Or(a.rewritten(address, "pushinsteadof"), fetch)
	if stated := a.first("remote.origin.pushurl"); stated != "" {
		push = cmp.Or(a.rewritten(stated, "insteadof"), stated)
	}
	remote := Remote{Server: true, Advice: a.advice()}
	if remote.URL, err = a.use(r, fetch); err != nil {
		return Remote{}, err
	}
	if remote.PushURL = remote.URL; push != fetch {
		if remote.PushURL, err = a.use(r, push); err != nil {
			return Remote{}, err
		}
	}
	if remote.localPath() == "" || remote.forPush().localPath() == "" { // a folder needs no credentials, and its hooks get none
		remote.Env = operatorsVariables(withheld)
	}
	remote.Env, remote.Secrets = append(remote.Env, a.variables()...), a.secrets
	return remote, remote.check()
}

// access is what our git needs in order to reach origin, from a git dir that is not the operator's.
type access struct {
	shared  []setting // it reads these by itself
	extra   []setting // and must be told these
	ignored []string  // keys of the repository's config
	env     []string
	secrets []string
}

func (r *Repo) readAccess(ctx context.Context) (*access, error) {
	stated := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !configVariable.MatchString(entry) })
	shared, _, sharedErr := transportSettings(ctx, noRepository())
	operators, local, hereErr := transportSettings(ctx, r.git.withEnv(stated...))
	_, own, ownErr := transportSettings(ctx, r.git, "--local", "--no-includes")
	if err := cmp.Or(sharedErr, hereErr, ownErr); err != nil {
		return nil, err
	}
	a := &access{shared: shared}
	for _, s := range operators {
		if i := slices.Index(shared, s); i >= 0 {
			shared = slices.Concat(shared[:i], shared[i+1:])
		} else { // under includeIf, or from the environment
			a.extra = append(a.extra, s)
		}
	}
	for _, s := range local {
		if safe, ok := sanitized(s, r.Root()); ok && slices.Contains(own, s) {
			a.extra = append(a.extra, safe)
		} else {
			parts := strings.Split(s.key, ".")
			a.ignored = append(a.ignored, parts[0]+"."+parts[len(parts)-1]) // the middle may hold a password
		}
	}
	for _, s := range slices.Concat(a.shared, a.extra) {
		if words := strings.Fields(s.value); strings.HasSuffix(s.key, ".extraheader") && len(words) > 1 && secretHeader.MatchString(words[0]) {
			a.secrets = append(a.secrets, words[len(words)-1])
		}
	}
	return a, nil
}

var secretHeader = regexp.MustCompile(`(?i)authorization|token|secret|key|cookie`)

// noRepository runs git where it finds no repository, and so reads no repository's config.
func noRepository() runner {
	return runner{workTree: "/", diesWithParent: true}.withEnv("GIT_DIR=/nonexistent")
}

// transportSettings lists the settings that match transportKey, by whose they are.
func transportSettings(ctx context.Context, git runner, flags ...string) (operators, local []setting, err error) {
	records, err := git.records(ctx, append([]string{"config", "-z", "--show-scope", "--list"}, flags...)...)
	for record := range slices.Chunk(records, 2) {
		key, value, hasValue := strings.Cut(record[len(record)-1], "\n")
		if !hasValue {
			value = "true"
		}
		switch scope := record[0]; {
		case !transportKey.MatchString(key):
		case scope == "local", scope == "worktree":
			local = append(local, setting{key, value})
		default:
			operators = append(operators, setting{key, value})
		}
	}
	return operators, local, err
}

// sanitized returns what we may use of a setting in a repository's own config.
func sanitized(s setting, root string) (_ setting, ok bool) {
	if !helperKey.MatchString(s.key) {
		return s, harmlessKey.MatchString(s.key)
	}
	store := storeHelper.FindStringSubmatch(s.value)
	if store == nil {
		return s, stockHelper.MatchString(s.value)
	}
	// It may only read, or the config would choose where the operator's passwords are written.
	s.value = `!f() { test "$1" != get || git credential-store`
	if file := store[2]; file != "" {
		s.value += " --file " + plain.ShellQuote(absolute(root, file))
	}
	s.value += " get; }; f"
	return s, true
}

func absolute(root, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(root, path)
}

func (a *access) first(key string) string {
	for _, s := range slices.Concat(a.shared, a.extra) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// rewritten applies the longest url.BASE.rule that matches an address. With none it returns "".
func (a *access) rewritten(address, rule string) (result string) {
	longest := -1
	for _, s := range slices.Concat(a.shared, a.extra) {
		base, isRule := strings.CutSuffix(s.key, "."+rule)
		if rest, matches := strings.CutPrefix(address, s.value); isRule && matches && len(s.value) > longest {
			result, longest = strings.TrimPrefix(base, "url.")+rest, len(s.value)
		}
	}
	return result
}

// use makes an address fit for a command line: a path becomes absolute, and credentials go to a helper.
func (a *access) use(r *Repo, address string) (string, error) {
	clean := withoutCredentials(address)
	if !scpLike.MatchString(address) {
		clean = absolute(r.Root(), address)
	}
	if path := (Remote{URL: clean}).localPath(); path != "" && r.holds(path) {
		return "", fault.Finalf("origin (%s) lies within the working tree, whose files could then supply its hooks: move it elsewhere, or set forge.kind to local", clean)
	}
	if clean != address && strings.HasPrefix(address, "http") {
		u, err := url.Parse(address)
		if err != nil {
			return "", fault.Finalf("the credentials in the address of origin (%s) cannot be read: percent-encode them, or move them to a credential helper", clean)
		}
		a.signIn(u)
	}
	// The longest rule wins, so these keep git from rewriting it a second time.
	a.extra = append(a.extra, setting{"url." + clean + ".insteadof", clean}, setting{"url." + clean + ".pushinsteadof", clean})
	return clean, nil
}

// tokenLength tells a token that stands in for a user's name from a name.
const tokenLength = 20

// signIn hands over the credentials in a URL through the environment, for that server alone.
func (a *access) signIn(u *url.URL) {
	if u.User == nil {
		return
	}
	section, variable := "credential."+u.Scheme+"://"+u.Host, fmt.Sprint("OODA_GIT_PASSWORD_", len(a.env))
	password, stated := u.User.Password()
	if stated { // it outranks every helper
		a.extra = append(a.extra, setting{section + ".helper", ""})
		a.secrets = append(a.secrets, password)
	}
	if name := u.User.Username(); len(name) >= tokenLength && !strings.Contains(name, "@") {
		a.secrets = append(a.secrets, name)
	}
	a.env = append(a.env, variable+"="+password)
	a.extra = append(a.extra, setting{section + ".username", u.User.Username()},
		setting{section + ".helper", `!f() { test "$1" != get || printf 'password=%s\n' "$` + variable + `"; }; f`})
}

// variables carries the extra settings, which must not be on a command line.
func (a *access) variables() []string {
	told := slices.DeleteFunc(slices.Clone(a.extra), func(s setting) bool { return strings.HasPrefix(s.key, "remote.") })
	env := append(slices.Clone(a.env), fmt.Sprint("GIT_CONFIG_COUNT=", len(told)))
	for i, s := range told {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return env
}

func (a *access) advice() string {
	if len(a.ignored) == 0 {
		return ""
	}
	return "ooda does not take " + strings.Join(slices.Compact(slices.Sorted(slices.Values(a.ignored))), " or ") +
		" from a repository's config, so set that in git's global config, under includeIf for this clone alone"
}

// operatorsVariables is our environment, less what would steer git itself or bring up a prompt.
func operatorsVariables(withheld []string) []string {
	withheld = append([]string{"LC_ALL", "PWD", "GCM_INTERACTIVE", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE"}, withheld...)
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, name) || strings.HasPrefix(name, "GIT_") && !transportVariable.MatchString(name) && !helperVariable.MatchString(name)
	})
}

// helperVariable matches variables that people make up for their helpers, and git does not read.
var helperVariable = regexp.MustCompile(`^GIT_\w*(TOKEN|PASSWORD|PASS|USER|USERNAME)$`)

// holds reports whether a path is in the working tree, or leads through it.
func (r *Repo) holds(path string) bool {
	if decoded, err := url.PathUnescape(path); err == nil && decoded != path && r.holds(decoded) { // as git reads a file:// URL
		return true
	}
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		target, _ := filepath.EvalSymlinks(dir)
		if target == r.Root() || strings.HasPrefix(target, r.Root()+"/") {
			return true
		}
	}
	return false
}
