package plain

import "regexp"

// directive matches, up to its last character, what a commit message can order: that CI be
// skipped, a trailer such as Signed-off-by, an autosquash, or that it count as a revert.
var directive = regexp.MustCompile(`(?im)\[[ \t]*(skip[ _-]*\w|no[ _-]*ci)|\[[ \t]*\w+[ _-]*skip|\*\*\*NO_CI|` +
	`^[ \t]*\w+(-\w+)+[ \t]*:|^(fixup|squash|amend)!|^This reverts`)

// CommitText is BreakLinks for a commit's message or a proposal's title, which must also give no order.
func CommitText(s string) string { return directive.ReplaceAllStringFunc(BreakLinks(s), breakLast) }

// scope matches the start of a subject such as "web-app: fix", and knownTrailer what a forge or a bot may read as a trailer even there.
var (
	scope        = regexp.MustCompile(`^\w+(-\w+)+:`)
	knownTrailer = regexp.MustCompile(`(?i)-by:|^(ooda|skip)-`)
)

// CommitSubject is CommitText for a first line, in which git reads no trailer.
func CommitSubject(s string) string {
	if lead := scope.FindString(s); !knownTrailer.MatchString(lead) {
		return BreakLinks(lead) + CommitText(s[len(lead):])
	}
	return CommitText(s)
}

// breakLast puts a zero-width space before the last character of an ASCII text.
func breakLast(s string) string { return s[:len(s)-1] + "\u200b" + s[len(s)-1:] }
