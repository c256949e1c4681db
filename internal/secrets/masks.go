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
	at := slices.IndexFunc(files, func(f diff.File) bool {
		return slices.ContainsFunc(masks, func(mask string) bool { return adds(f, mask) })
	})
	if at < 0 {
		return ""
	}
	var added strings.Builder
	for _, f := range files {
		added.WriteString(strings.Join(f.AddedLines, "\n") + "\n")
	}
	for _, f := range files {
		deleted := strings.Join(f.DeletedLines, "\n")
		if slices.ContainsFunc(v.findAll(deleted), func(s span) bool { return !strings.Contains(added.String(), deleted[s.start:s.end]) }) {
			return files[at].Path
		}
	}
	return ""
}

// MaskAdded returns a file that has Mask more often after a diff than before, or "".
func MaskAdded(files []diff.File) string {
	if at := slices.IndexFunc(files, func(f diff.File) bool { return adds(f, Mask) }); at >= 0 {
		return files[at].Path
	}
	return ""
}

func adds(f diff.File, text string) bool {
	return strings.Count(strings.Join(f.AddedLines, "\n"), text) > strings.Count(strings.Join(f.DeletedLines, "\n"), text)
}
