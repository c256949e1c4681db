package tools

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	lineNumber = regexp.MustCompile(`(?m)^\d+\t`)
	cutNote    = regexp.MustCompile(`\[\d+ more bytes.*\]`)
	noteLine   = regexp.MustCompile(`(?m)^\[.*\]\n?`)
)

func TestAWriteThatWouldSpoilAFileIsRefused(t *testing.T) {
	long := strings.Repeat("line\n", 5000) + "end\n"
	for want, c := range map[string]struct{ before, content string }{
		"U+FFFD":             {"caf\xe9 = 1\n", "caf\uFFFD = 2\n"},
		"is not UTF-8":       {"caf\xe9 = 1\n", "café = 2\n"},
		"UTF-16":             {"\xff\xfea\x00", "b"},
		"mixed line endings": {"a\r\nb\n", "a\nc\n"},
		"line numbers":       {"a\nb\n", "1\ta\n2\tc\n"},
		"not seen all":       {long, long[:5000]},
		"not shown":          {strings.Repeat("x", 5000), shorten(strings.Repeat("x", 5000))},
	} {
		f := newFixture(t, map[string]string{"f": c.before})
		assert.Contains(t, f.run(fileWrite, args{"file_path": "f", "content": c.content}), want)
		assert.True(t, c.before == f.content("f"), want)
	}
}

func TestOnlyAFileThatWasSeenWholeIsReplaced(t *testing.T) {
	text := strings.Repeat("some line\n", 300)
	for name, c := range map[string]struct {
		before              string
		read                args
		readRoom, writeRoom int
		want                string
	}{
		"a page that shared its turn": {text, args{}, minRoom, maxRoom, "not seen all"},
		"its start":                   {text, args{"limit": 10}, maxRoom, maxRoom, "not seen all"},
		"its end":                     {text, args{"offset": 290}, maxRoom, maxRoom, "not seen all"},
		"a line that was cut":         {strings.Repeat("x", 3000), args{}, maxRoom, maxRoom, "not seen all"},
		"all of it":                   {text, args{}, maxRoom, minRoom, "Wrote"},
	} {
		f := newFixture(t, map[string]string{"f": c.before})
		f.Room, c.read["file_path"] = c.readRoom, "f"
		f.run(fileRead, c.read)
		f.run(fileRead, args{"file_path": "f", "limit": 1})
		f.Room = c.writeRoom
		assert.Contains(t, f.run(fileWrite, args{"file_path": "f", "content": "some line\n"}), c.want, name)
	}
}

func TestAFileThatIsNotUTF8TakesOnlyASCIIEdits(t *testing.T) {
	f := newFixture(t, map[string]string{"f": "caf\xe9 = 1\n"})
	assert.Equal(t, notUTF8+"1\tcaf\uFFFD = 1\n", f.run(fileRead, args{"file_path": "f"}))
	for _, edit := range [][2]string{{"caf\uFFFD = 1", "cafe = 2"}, {"= 1", "= é"}} {
		assert.Contains(t, f.run(fileEdit, args{"file_path": "f", "old_string": edit[0], "new_string": edit[1]}), "is not UTF-8")
	}
	f.run(fileEdit, args{"file_path": "f", "old_string": "= 1", "new_string": "= 2"})
	assert.Equal(t, "caf\xe9 = 2\n", f.content("f"))
}

func TestATableWithNumberedRowsCanBeWritten(t *testing.T) {
	f := newFixture(t, map[string]string{"f": "1\tant\n2\tbee\n"})
	f.run(fileWrite, args{"file_path": "f", "content": "1\tant\n2\tbee\n3\tcow\n"})
	assert.Equal(t, "1\tant\n2\tbee\n3\tcow\n", f.content("f"))
}

// awkwardFile returns a file that has the word OLD once. If it is plain, every tool must manage it.
func awkwardFile(random *rand.Rand) (text string, plain bool) {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	words := []string{"a", "b c", "\t", "  ", "é", "日本", "🙂", "\\n", "$1", "(.*)", "\f", "\u2028", "\x1b", "\u00a0", "\uFFFD", `"`, "7\t"}
	endings, lines := []string{pick([]string{"\n", "\r\n"})}, 1+random.IntN(12)
	plain = random.IntN(2) == 0
	for range random.IntN(3) {
		if plain {
			break
		}
		switch random.IntN(5) {
		case 0:
			words = append(words, "\xe9", "\x82\xa0", "\xf0\x9f")
		case 1:
			endings = []string{"\n", "\r\n"}
		case 2:
			words = append(words, "\r")
		case 3:
			words = append(words, strings.Repeat("long ", 300))
		case 4:
			lines = 400
		}
	}
	text = pick([]string{"", "", byteOrderMark})
	target := random.IntN(min(lines, 12))
	for i := range lines {
		if i == target {
			text += "OLD"
		}
		for range random.IntN(4) {
			text += pick(words)
		}
		if i < lines-1 || random.IntN(3) > 0 {
			text += pick(endings)
		}
	}
	return text, plain
}

// The model here reads a file, changes one word in what it saw, and hands that back in each way that models do.
func TestNoReadThenWriteOrEditChangesAByteThatWasNotAskedFor(t *testing.T) {
	f := newFixture(t, nil)
	done := map[string]int{}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, plain := awkwardFile(random)
		require.NoError(t, os.WriteFile(f.path("f"), []byte(before), 0o644))
		f.Room = minRoom // as when a turn has many calls
		raw := f.run(fileRead, args{"file_path": "f"})
		f.Room = maxRoom
		seen := lineNumber.ReplaceAllString(noteLine.ReplaceAllString(raw, ""), "")
		lines := strings.SplitAfter(seen, "\n")
		ahead, _, _ := strings.Cut(before, "OLD")
		at := strings.Count(ahead, "\n")
		if at >= len(lines)-1 {
			continue // the word is on a later page
		}
		around := strings.Join(lines[max(0, at-random.IntN(3)):min(len(lines), at+1+random.IntN(3))], "")
		mend := func(text string) string { return strings.Replace(text, "OLD", "NEW", 1) }
		for way, call := range map[string]args{
			"write":              {"content": mend(seen)},
			"write with no note": {"content": mend(cutNote.ReplaceAllString(seen, ""))},
			"write with numbers": {"content": mend(raw)},
			"edit the word":      {"old_string": "OLD", "new_string": "NEW"},
			"edit the lines":     {"old_string": around, "new_string": mend(around)},
		} {
			require.NoError(t, os.WriteFile(f.path("f"), []byte(before), 0o644))
			tool := fileEdit
			if call["file_path"] = "f"; call["content"] != nil {
				tool = fileWrite
			}
			said, want := f.run(tool, call), mend(before)
			if strings.HasPrefix(said, "Error:") {
				want = before
				require.False(t, way == "edit the word" || plain && way != "write with numbers", "seed %d, %s: %s", seed, way, said)
			} else {
				done[way]++
			}
			require.Equal(t, fmt.Sprintf("%q", want), fmt.Sprintf("%q", f.content("f")), "seed %d, %s", seed, way)
		}
	}
	t.Log(done)
	assert.Greater(t, done["write"], 250)
}
