package secrets

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
)

const (
	maxFindings = 10
	heldRule    = "one of our own credentials"
	// genericRule goes by a name and some entropy, which checksums have too.
	genericRule = "generic-api-key"
)

// Base is what the commit that a change starts from says about secrets. The zero value excuses none.
type Base struct {
	Contains func(text string) (bool, error)
	Gitleaks []byte // its .gitleaks.toml
}

// Findings has one sentence for each secret that a change adds, which never shows the secret.
type Findings struct {
	Block []string // no approval overrides these
	Ask   []string // the base has the secret elsewhere, or allows it
}

// Scan looks for secrets in what a change adds: lines and file names. It goes by the held
// values and gitleaks' default rules. A secret that its file had already is not added.
func (v *Vault) Scan(files []diff.File, base Base) (Findings, error) {
	var found Findings
	allowed := parseAllowlists(base.Gitleaks)
	for _, f := range files {
		if f.Status == diff.Deleted {
			continue
		}
		shown, added := plain.Line(f.Path, 120), strings.Join(f.AddedLines, "\n")
		if rule := v.ruleBrokenBy(f.Path); rule != "" {
			shown = "a file whose name is withheld"
			if f.Status != diff.Modified {
				found.Block = append(found.Block, fmt.Sprintf("A secret (%s) is in the name of a file.", rule))
			}
		}
		if v.HoldsAnyOf(added) {
			found.Block = append(found.Block, fmt.Sprintf("A secret (%s) is added to %s.", heldRule, shown))
		}
		for _, leak := range newLeaks(f) {
			if len(found.Block) > maxFindings {
				break
			}
			excuse, err := base.excuse(allowed, f.Path, leak)
			if err != nil {
				return Findings{}, err
			}
			if excuse == "" {
				found.Block = appendNew(found.Block, fmt.Sprintf("A secret (%s) is added to %s.", leak.RuleID, shown))
			} else {
				found.Ask = appendNew(found.Ask, fmt.Sprintf("It adds to %s what looks like a secret (%s), %s.", shown, leak.RuleID, excuse))
			}
		}
	}
	return Findings{shortened(found.Block), shortened(found.Ask)}, nil
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func shortened(findings []string) []string {
	if len(findings) > maxFindings {
		return append(findings[:maxFindings], "More secrets are left out.")
	}
	return findings
}

// excuse says why a leak is for a person to judge, or returns "".
func (b Base) excuse(allowed allowlists, file string, leak report.Finding) (string, error) {
	if allowed.allow(file, leak) {
		return "which .gitleaks.toml allows", nil
	}
	if b.Contains == nil || leak.Secret == "" { // a rule that goes by a file's name has none
		return "", nil
	}
	for line := range strings.Lines(leak.Secret) { // every line, since all keys have the same first one
		if has, err := b.Contains(line); err != nil || !has && strings.TrimSpace(line) != "" {
			return "", err
		}
	}
	return "which the repository has elsewhere", nil
}

func (v *Vault) ruleBrokenBy(name string) string {
	if v.HoldsAnyOf(name) {
		return heldRule
	}
	if found := leaks("name", name); len(found) > 0 {
		return found[0].RuleID
	}
	return ""
}

// newLeaks returns the secrets in a file's added lines that it did not have before.
func newLeaks(f diff.File) []report.Finding {
	found := leaks(f.Path, strings.Join(f.AddedLines, "\n"))
	if len(found) == 0 {
		return nil
	}
	deleted := strings.Join(f.DeletedLines, "\n")
	old := leaks(f.Path, deleted) // decoded, where it is encoded
	return slices.DeleteFunc(found, func(leak report.Finding) bool {
		same := func(was report.Finding) bool { return was.Secret == leak.Secret }
		return leak.Secret != "" && (strings.Contains(f.Before+"\n"+deleted, leak.Secret) || slices.ContainsFunc(old, same))
	})
}

// leaks returns what gitleaks finds in the text of a file, sorted by rule.
func leaks(file, text string) []report.Finding {
	detector := rules().detector()
	text += "\n"
	found := detector.Detect(detect.Fragment{Raw: text, FilePath: file}) //nolint:staticcheck // v8 takes no other type
	// gitleaks passes over some paths (lockfiles, images, vendored code), where
	// a key could be hidden. Those still get the precise rules.
	skips := func(a *config.Allowlist) bool { return a.PathAllowed(path.Clean(file)) }
	if slices.ContainsFunc(detector.Config.Allowlists, skips) {
		found = append(found, slices.DeleteFunc(detector.DetectString(text), func(f report.Finding) bool { return f.RuleID == genericRule })...)
	}
	slices.SortStableFunc(found, func(a, b report.Finding) int { return strings.Compare(a.RuleID, b.RuleID) })
	return found
}

// AddsHeld reports whether a change adds a held value, in a line or in a file's
// name. One that a file already has does not keep its other lines from changing.
func (v *Vault) AddsHeld(files []diff.File) bool {
	return slices.ContainsFunc(files, func(f diff.File) bool {
		return f.AddsPath() && v.HoldsAnyOf(f.Path) || v.HoldsAnyOf(strings.Join(f.AddedLines, "\n"))
	})
}
