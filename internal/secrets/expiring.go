package secrets

import (
	"slices"
	"time"
)

// expiredFor is how long a credential is still masked after its end, in case the clocks differ.
const expiredFor = time.Hour

// Expiring is a credential that ends by itself, such as a minted token.
type Expiring struct {
	Value   string
	Expires time.Time
}

// named is an Expiring and what it is for. A retired one has no name.
type named struct {
	Expiring
	name string
}

// HoldExpiring holds a credential as the current one of its name, and forgets those that have long ended.
func (v *Vault) HoldExpiring(name string, credential Expiring, now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.expiring = append(slices.DeleteFunc(v.expiring, func(old named) bool { return now.Sub(old.Expires) > expiredFor }), named{credential, name})
	v.expiringForms = newSet()
	for _, held := range v.expiring {
		v.expiringForms.add(held.Value)
	}
}

// Current returns the newest credential of a name, or the zero value.
func (v *Vault) Current(name string) Expiring {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, held := range slices.Backward(v.expiring) {
		if held.name == name {
			return held.Expiring
		}
	}
	return Expiring{}
}

// Retire keeps Current from returning a value that was turned down, or any before it. They stay masked.
func (v *Vault) Retire(name, value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i := range slices.IndexFunc(v.expiring, func(held named) bool { return held.Value == value }) + 1 {
		if v.expiring[i].name == name {
			v.expiring[i].name = ""
		}
	}
}
