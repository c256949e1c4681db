package secrets

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
)

const (
	maxFindings = 10
	heldRule    = "one of our own credentials"
	// genericRule goes by a name and some entropy, which checksums have too.
	genericRule = "generic-api-key"
)

// Scan looks for secrets in what a change adds: lines and file names. It goes
// by the held values and gitleaks' default rules, and returns one sentence a
// finding, which never shows the secret. Any sentence must block the change.
func (v *Vault) Scan(files []diff.File) []string {
	var findings []string
	for _, f := range files {
		if f.Status == diff.Deleted {
			continue
		}
		shown := plain.Line(f.Path, 120)
		if inName := v.brokenRules("name", f.Path); len(inName) > 0 {
			shown = "a file whose name is withheld"
			if f.Status != diff.Modified {
				findings = append(findings, fmt.Sprintf("A secret (%s) is in the name of a file.", inName[0]))
			}
		}
		for _, rule := range v.brokenRules(f.Path, strings.Join(f.AddedLines, "\n")) {
			findings = append(findings, fmt.Sprintf("A secret (%s) is added to %s.", rule, shown))
		}
	}
	if more := len(findings) - maxFindings; more > 0 {
		return append(findings[:maxFindings], fmt.Sprintf("More secrets are left out: %d.", more))
	}
	return findings
}

// brokenRules names the rules that text breaks, sorted, each once.
func (v *Vault) brokenRules(file, text string) []string {
	detector := rules().detector
	var broken []string
	if v.HoldsAnyOf(text) {
		broken = append(broken, heldRule)
	}
	text += "\n"
	for _, finding := range detector.Detect(detect.Fragment{Raw: text, FilePath: file}) { //nolint:staticcheck // v8 takes no other type
		broken = append(broken, finding.RuleID)
	}
	// gitleaks passes over some paths (lockfiles, images, vendored code), where
	// a key could be hidden. Those still get the precise rules.
	skips := func(a *config.Allowlist) bool { return a.PathAllowed(path.Clean(file)) }
	if slices.ContainsFunc(detector.Config.Allowlists, skips) {
		for _, finding := range detector.DetectString(text) {
			if finding.RuleID != genericRule {
				broken = append(broken, finding.RuleID)
			}
		}
	}
	slices.Sort(broken)
	return slices.Compact(broken)
}

// AddsHeld reports whether a change adds a held value, in a line or in a file's
// name. One that a file already has does not keep its other lines from changing.
func (v *Vault) AddsHeld(files []diff.File) bool {
	return slices.ContainsFunc(files, func(f diff.File) bool {
		return f.AddsPath() && v.HoldsAnyOf(f.Path) || v.HoldsAnyOf(strings.Join(f.AddedLines, "\n"))
	})
}

// masks are the ways in which a model may write a secret that it was not shown.
// The last two are in the transcripts of earlier releases.
var masks = []string{Mask, "[redacted]", "[private key]"}

// MaskedOver returns a file in which a diff puts a mask while it takes a secret
// away, or "". A project's own use of the same words takes none away.
func (v *Vault) MaskedOver(files []diff.File) string {
	file := firstAdding(files, masks...)
	if file == "" {
		return ""
	}
	var added strings.Builder
	for _, f := range files {
		added.WriteString(strings.Join(f.AddedLines, "\n") + "\n")
	}
	for _, f := range files {
		deleted := strings.Join(f.DeletedLines, "\n")
		if slices.ContainsFunc(v.findAll(deleted), func(s span) bool { return !strings.Contains(added.String(), deleted[s.start:s.end]) }) {
			return file
		}
	}
	return ""
}

// MaskAdded returns a file that has Mask more often after a diff than before, or "".
func MaskAdded(files []diff.File) string { return firstAdding(files, Mask) }

func firstAdding(files []diff.File, texts ...string) string {
	for _, f := range files {
		added, deleted := strings.Join(f.AddedLines, "\n"), strings.Join(f.DeletedLines, "\n")
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Count(added, text) > strings.Count(deleted, text) }) {
			return f.Path
		}
	}
	return ""
}
