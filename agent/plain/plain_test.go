package plain

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExamples(t *testing.T) {
	for _, c := range [][2]string{
		{Text("a\x1b[2J\r\n\tb\u202e\u009b\xff"), "a�[2J\n\tb���"},
		{Line(" a\n\n b\u2028c ", 9), "a b c"},
		{Clip("ab✓cd", 7), "ab✓cd"},
		{Clip("ab✓cde", 7), "ab…"},
		{Tail("abc✓de", 7), "…de"},
		{JSONLine("a<b", 8), "a<b"},
		{JSONLine("a<b", 7), "a…"},
		{strings.ReplaceAll(BreakLinks("@al fixes #12, !5, GH-3, @gh-4 http://x www.x a # b"), "\u200b", "|"), "@|al fixes #|12, !|5, GH-|3, @|gh-|4 http://|x www.|x a # b"},
		{Markdown("# [a](b)\n<img> `*`"), "\\# \\[a\\](b) \\<img\\> \\`\\*\\`"},
		{Fenced("a\n"), "```text\na\n```"},
		{Fenced("`\n````\n`"), "`````text\n`\n````\n`\n`````"},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestLimitsHoldForAnyText(t *testing.T) {
	pieces := []string{"a", " ", "\n", "<", "&", `"`, `\`, "\x00", "\x7f", "\xff", "✓", "😀", "\u2028", "@", "#", "1", "gh-", "://"}
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		var text string
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		limit := random.IntN(40)
		for _, cut := range []string{Line(text, limit), JSONLine(text, limit), Clip(Text(text), limit), Tail(Text(text), limit)} {
			require.True(t, utf8.ValidString(cut) && len(cut) <= limit, "%q to %d is %q", text, limit, cut)
		}
		data, err := json.Marshal(JSONLine(text, limit))
		require.NoError(t, err)
		require.LessOrEqual(t, len(data)-len(`""`), limit, "%q", text)
		require.NotRegexp(t, reference, BreakLinks(text))
	}
}

func TestCodeCannotHideBehindAComment(t *testing.T) {
	assert.Equal(t, "# harmless␍run()\nnext\n", Code("# harmless\rrun()\r\nnext\n"))
}
