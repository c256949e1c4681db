package secrets

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// passed is a credential that sandbox.env or setup_env gives to commands.
type passed struct {
	held bool
	// public is set once the default branch is seen to have the value. Until
	// then, checked is the last commit that lacked it.
	public  bool
	checked string
}

// holdPassed holds the credentials among the variables that commands are given.
// One that is a plain word, such as "postgres", waits for CheckPassed.
func (v *Vault) holdPassed(cfg config.Config) {
	for _, entry := range slices.Concat(cfg.Sandbox.Env, cfg.SetupEnv) {
		name, value, stated := strings.Cut(entry, "=")
		if !stated {
			value = v.getenv(name)
		}
		for _, credential := range credentialsIn(name, strings.TrimSpace(value)) {
			v.mu.Lock()
			if _, known := v.passed[credential]; !known {
				v.setPassed(credential, passed{held: !plainWord.MatchString(credential)})
			}
			v.mu.Unlock()
		}
	}
}

// HoldsPassed reports whether CheckPassed has anything to decide.
func (v *Vault) HoldsPassed() bool { return len(v.unchecked("any commit")) > 0 }

// CheckPassed lets go of each passed credential that a commit of the default
// branch contains, as a development password often is, and holds the others.
func (v *Vault) CheckPassed(commit string, contains func(value string) (bool, error)) error {
	for _, credential := range v.unchecked(commit) {
		public, err := contains(credential)
		if err != nil {
			return err
		}
		v.mu.Lock()
		v.setPassed(credential, passed{held: !public, public: public, checked: commit})
		v.mu.Unlock()
	}
	return nil
}

func (v *Vault) unchecked(commit string) (credentials []string) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for credential, p := range v.passed {
		if !p.public && p.checked != commit {
			credentials = append(credentials, credential)
		}
	}
	return credentials
}

// setPassed needs the lock.
func (v *Vault) setPassed(credential string, p passed) {
	v.passed[credential] = p
	v.passedForms = newSet()
	for credential, p := range v.passed {
		if p.held {
			v.passedForms.add(credential)
		}
	}
}

var (
	secretName = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|passphrase|credential|webhook|(api|access|private|license)key|(^|_)(key|pass|pw|pat|auth|salt|cookie)|_pwd)s?(_|\d*$)`)
	// settingName ends the name of what describes a credential, or of an id.
	settingName = regexp.MustCompile(`(?i)(^|_)(file|path|dir|home|sock|host|domain|user|username|name|method|mode|type|provider|backend|algorithm|header|prefix|` +
		`ttl|expiry|timeout|enabled|region|id|sha|commit|rev|revision|ref|hash|digest|version|tag)$`)

	userInfo     = regexp.MustCompile(`(?:://|^)([^\s:/@]*)(?::([^\s/]\S*))?@([^\s/@]*)`)
	portAndPath  = regexp.MustCompile(`^\d{1,5}/`)
	namedInValue = regexp.MustCompile(`(?i)(?:password|passwd|pwd|secret|token|api_?key|accountkey|sig)"?\s*[=:]\s*["']?([^\s"'&;,]+)`)
	location     = regexp.MustCompile(`^(\w[\w+.:-]*://|[.~]{0,2}/[\w.@ -]*([/:]|$))`)
	randomWord   = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	oneToken     = regexp.MustCompile(`^[\w+=-][\w+/=-]*$`)
	plainWord    = regexp.MustCompile(`^[a-z_-]+$`)
	commitID     = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// credentialsIn returns the parts of a variable's value that are credentials,
// going by its name and by its shape. A path or a setting has none.
func credentialsIn(name, value string) []string {
	var found []string
	for field := range strings.FieldsSeq(value) {
		for _, address := range splitURLs(field) {
			found = append(found, urlCredentials(address)...)
		}
	}
	for _, m := range namedInValue.FindAllStringSubmatch(value, -1) {
		if !isLocation(m[1]) {
			found = append(found, m[1])
		}
	}
	switch {
	case settingName.MatchString(name) || isLocation(value) && !strings.Contains(strings.ToLower(name), "webhook"):
	case secretName.MatchString(name), oneToken.MatchString(value) && isRandom(value) && !commitID.MatchString(value):
		found = append(found, value)
	}
	return slices.DeleteFunc(found, func(credential string) bool { return !distinct(credential) })
}

// ServerCredentials returns the credentials in the value of a variable that an MCP server gets under key.
func ServerCredentials(key, variable, value string) []string {
	value = strings.TrimSpace(value)
	found := append(credentialsIn(key, value), credentialsIn(variable, value)...)
	if strings.Contains(value, "://") && isRandom(value) { // an address with a key in its path
		found = append(found, value)
	}
	return found
}

// isLocation reports whether value is a URL or a path. One base64 secret in 64 also starts with a slash.
func isLocation(value string) bool {
	return location.MatchString(value) && (!oneToken.MatchString(value[1:]) || !isRandom(value))
}

// splitURLs splits a list such as GOPROXY's. A comma may also be in a password.
func splitURLs(list string) (addresses []string) {
	for part := range strings.SplitSeq(list, ",") {
		if n := len(addresses); n > 0 && !strings.Contains(part, "://") {
			addresses[n-1] += "," + part
		} else {
			addresses = append(addresses, part)
		}
	}
	return addresses
}

// urlCredentials returns the password of a URL or a DSN, or the token that stands for its user.
func urlCredentials(address string) []string {
	m := userInfo.FindStringSubmatch(address)
	if m == nil || portAndPath.MatchString(m[2]) {
		return nil
	}
	user, password, host := m[1], m[2], m[3]
	if isRandom(user) && (password == "" || password == "x-oauth-basic") {
		return []string{user}
	}
	var found []string
	if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
		found = append(found, decoded)
	}
	if password != "" && !distinct(password) { // it is known only by its place
		password = user + ":" + password + "@" + host
	}
	return append(found, password)
}

// isRandom reports whether text has a long run of letters and digits, mixed.
func isRandom(text string) bool {
	return slices.ContainsFunc(randomWord.FindAllString(text, -1), mixed)
}

func mixed(word string) bool {
	return strings.ContainsAny(word, "0123456789") && strings.Trim(word, "0123456789.") != ""
}

// distinct reports whether a value can be masked without garbling ordinary text.
func distinct(value string) bool {
	return len(value) >= minLength || len(value) >= suffixBytes && mixed(value)
}
