package plain

import "regexp"

// directive matches, up to its last character, what a commit message can order: that CI be
// skipped, a trailer such as Signed-off-by, an autosquash, or that it count as a revert.
var directive = regexp.MustCompile(`(?im)\[[ \t]*(skip[ _-]*\w|no[ _-]*ci)|\[[ \t]*\w+[ _-]*skip|\*\*\*NO_CI|` +
	`^[ \t]*\w+(-\w+)+[ \t]*:|^(fixup|squash|amend)!|^This reverts`)

// CommitText is BreakLinks for a commit's message or a proposal's title, which must also give no order.
func CommitText(s string) string { return directive.ReplaceAllStringFunc(BreakLinks(s), breakLast) }

// breakLast puts a zero-width space before the last character of an ASCII text.
func breakLast(s string) string { return s[:len(s)-1] + "\u200b" + s[len(s)-1:] }
