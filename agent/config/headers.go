package config

import (
	"maps"
	"regexp"
	"slices"
)

// Header is the value of an HTTP header, in which $NAME or ${NAME} stands for a credential.
type Header string

var refInText = regexp.MustCompile(`\$(?:` + variablePattern + `|\{` + variablePattern + `\})`)

// Expand returns the value with each reference replaced.
func (h Header) Expand(value func(Ref) string) string {
	return refInText.ReplaceAllStringFunc(string(h), func(text string) string {
		ref, _ := reference(text) // the pattern has matched one
		return value(Ref(ref))
	})
}

func (h Header) refs() (refs []Ref) {
	h.Expand(func(ref Ref) string {
		refs = append(refs, ref)
		return ""
	})
	return refs
}

var credentialHeader = regexp.MustCompile(`(?i)(auth|authorization|key|token|secret|cookie)$`)

func (l LLM) checkHeaders(v *validator) {
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		if credentialHeader.MatchString(name) && len(l.Headers[name].refs()) == 0 {
			v.fault("llm.headers."+name, `must name an environment variable, as "$NAME" or "Bearer $NAME": a credential is never written in this file`)
		}
	}
}
