package secrets

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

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
