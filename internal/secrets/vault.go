// Package secrets resolves the credentials that the config refers to, keeps
// them out of any text that leaves the worker, and finds secrets in a diff.
package secrets

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
)

// minLength keeps placeholder keys, such as "ollama" or "EMPTY", from masking ordinary words.
const minLength = 8

// Vault remembers every credential that passed through it. It is safe for
// concurrent use.
type Vault struct {
	getenv func(string) string

	mu            sync.RWMutex
	held          set     // ooda's own credentials
	expiring      []named // and those that end by themselves, oldest first
	expiringForms set
	passed        map[string]passed // those that commands are given
	passedForms   set               // the held ones among them
	tracked       set               // the secrets in the repository's files
	objects       map[string]bool   // the git objects that were searched for them
}

// New returns an empty vault that reads variables through getenv.
func New(getenv func(string) string) *Vault {
	return &Vault{getenv: getenv, held: newSet(), passed: map[string]passed{}, tracked: newSet(), objects: map[string]bool{}}
}

// OfProcess returns a vault that reads this process's variables, and holds Temporal's key.
func OfProcess() *Vault {
	v := New(os.Getenv)
	v.Hold(os.Getenv("TEMPORAL_API_KEY"))
	return v
}

// HoldConfigured holds every credential that the config and the settings refer to, used or not,
// and those that the config passes to commands.
func (v *Vault) HoldConfigured(cfg config.Config, settings config.Settings) {
	for _, ref := range cfg.Refs() {
		v.Hold(v.getenv(ref.Name()))
	}
	v.holdPassed(cfg)
	for _, server := range settings.MCPServers {
		for key, value := range server.Env {
			if name := config.Ref(value).Name(); strings.HasPrefix(value, "$") {
				v.Hold(ServerCredentials(key, name, v.getenv(name))...)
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

// Hold remembers credentials that came another way, such as from a program.
// Values under 8 bytes are ignored.
func (v *Vault) Hold(values ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= minLength {
			v.held.add(value)
		}
	}
}

func (v *Vault) findHeld(text string) []span {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.Concat(v.held.find(text), v.expiringForms.find(text), v.passedForms.find(text))
}

// HoldsAnyOf reports whether text has a held value. It does not unpack the binary hunks of a patch.
func (v *Vault) HoldsAnyOf(text string) bool { return len(v.findHeld(text)) > 0 }
