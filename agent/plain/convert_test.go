package plain

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecodeFollowsAByteOrderMark(t *testing.T) {
	for _, content := range []string{"é", "\ufeffé", "\xff\xfe\xe9\x00", "\xfe\xff\x00\xe9"} {
		assert.Equal(t, "é", Decode(content))
	}
}

func TestAnEscapeWithNoEndHidesNoLaterLine(t *testing.T) {
	assert.Equal(t, "réd\tlink\r\n\nFAIL", StripANSI("\x1b[31mréd\x1b[0m\t\x1b]8;;http://a\x07link\r\n\x1b]0;title\nFAIL"))
}

func TestTheShellReadsAQuotedWordBack(t *testing.T) {
	for _, word := range []string{"", "plain", "it's $HOME `id` \\", "two\nlines\t'", "~*", "\xff"} {
		out, err := exec.Command("sh", "-c", "printf %s "+ShellQuote(word)).Output()
		require.NoError(t, err)
		assert.Equal(t, word, string(out))
	}
}

func TestEveryFormDecodes(t *testing.T) {
	for _, saved := range []string{"é\n", "é\r\n", "\ufeffé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		text, err := DecodeStrict([]byte(saved))
		require.NoError(t, err)
		assert.Equal(t, "é\n", text)
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9\n", "\ufeffcaf\xe9", "{\x00}\x00"} {
		_, err := DecodeStrict([]byte(saved))
		assert.ErrorContains(t, err, "save it as UTF-8")
	}
}
