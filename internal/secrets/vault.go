// Package secrets resolves the credentials that the config refers to, keeps
// them out of any text that leaves the worker, and finds secrets in a diff.
package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
)

const (
	mask = "[redacted]"
	// minLength keeps placeholder keys, such as "ollama" or "EMPTY", from
	// masking ordinary words.
	minLength = 8
)

// Vault remembers every credential that passed through it. It is safe for
// concurrent use.
type Vault struct {
	getenv func(string) string

	mu    sync.RWMutex
	forms []string // each held value, as it is and encoded; only ever appended to
}

// New returns an empty vault that reads variables through getenv.
func New(getenv func(string) string) *Vault { return &Vault{getenv: getenv} }

// OfProcess returns a vault that reads this process's variables, and holds Temporal's key.
func OfProcess() *Vault {
	v := New(os.Getenv)
	v.Hold(os.Getenv("TEMPORAL_API_KEY"))
	return v
}

// HoldConfigured holds every credential that the config and the settings refer to, used or not.
func (v *Vault) HoldConfigured(cfg config.Config, settings config.Settings) {
	for _, ref := range cfg.Refs() {
		v.Hold(v.getenv(ref.Name()))
	}
	for _, server := range settings.MCPServers {
		for _, value := range server.Env {
			if strings.HasPrefix(value, "$") {
				v.Hold(os.Expand(value, v.getenv))
			}
		}
	}
}

// Resolve returns and holds the value of the variable that ref names, without
// surrounding white space. key is where the config has the reference. An empty
// ref gives "", and an unset variable a *fault.Final.
func (v *Vault) Resolve(key string, ref config.Ref) (string, error) {
	if ref == "" {
		return "", nil
	}
	if !strings.HasPrefix(string(ref), "$") {
		return "", fault.Finalf("%s must name an environment variable, as in \"$NAME\", and not hold the credential itself", key)
	}
	value := strings.TrimSpace(v.getenv(ref.Name()))
	if value == "" {
		return "", fault.Finalf("%s needs the environment variable %s, which is not set: set it and start ooda again", key, ref.Name())
	}
	v.Hold(value)
	return value, nil
}

// Hold remembers credentials that came another way, such as a minted token.
// Values under 8 bytes are ignored.
func (v *Vault) Hold(values ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < minLength || slices.Contains(v.forms, value) {
			continue
		}
		for _, form := range formsOf(value) {
			if !slices.Contains(v.forms, form) {
				v.forms = append(v.forms, form)
			}
		}
	}
}

func formsOf(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value), hex.EncodeToString([]byte(value))}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		// Inside longer text, as in a Basic header, the encoding depends on
		// where the value starts. Whole groups of three bytes do not.
		for skip := range 3 {
			if rest := value[skip:]; len(rest) >= minLength {
				forms = append(forms, encoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
			}
		}
	}
	// A private key may be shown in part, or with something before each line.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 4*minLength && !strings.HasPrefix(line, "-----") {
			forms = append(forms, line)
		}
	}
	return forms
}

func (v *Vault) held() []string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.forms
}

// Redact masks every held value in text, also where it is quoted or encoded as
// base64, hex or part of a URL. Redact before cutting text short: half a value
// is not recognised.
func (v *Vault) Redact(text string) string {
	type span struct{ start, end int }
	var spans []span
	for _, form := range v.held() {
		for from := 0; ; {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			spans = append(spans, span{from + i, from + i + len(form)})
			from += i + len(form)
		}
	}
	if len(spans) == 0 {
		return text
	}
	// Overlapping finds share one mask, so that no end of either is left.
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start] + mask)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

func (v *Vault) holdsAnyOf(text string) bool {
	return slices.ContainsFunc(v.held(), func(form string) bool { return strings.Contains(text, form) })
}
