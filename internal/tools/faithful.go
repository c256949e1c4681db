package tools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A model writes back what it saw, which is not quite the file. What is here puts
// back what FileRead does not show, and refuses a write for which that cannot be done.

// asStored gives the new content of a file the byte order mark, line endings and end of the old.
func (r Runner) asStored(name, old, content string) (string, error) {
	ending := endingAt(old, 0)
	was, now := splitLines(strings.TrimPrefix(old, byteOrderMark)), splitLines(content)
	switch {
	case !utf8.ValidString(old):
		return "", errNotUTF8(name)
	case withEndings(withEndings(old, "\n"), ending) != old:
		return "", fmt.Errorf("%s has mixed line endings, which FileWrite would not keep: use FileEdit", name)
	case !r.knowsWhole(name, old):
		return "", fmt.Errorf("you have not seen all of %s at once, so FileWrite could drop the rest: use FileEdit or, to replace it all, remove it first", name)
	}
	if last := was[len(was)-1]; !strings.HasSuffix(old, "\n") {
		content = strings.TrimSuffix(content, "\n")
	} else if !strings.HasSuffix(content, "\n") && now[len(now)-1] == last {
		content += "\n"
	}
	if ending != "\n" {
		content = withEndings(content, ending)
	}
	if strings.HasPrefix(old, byteOrderMark) && !strings.HasPrefix(content, byteOrderMark) {
		content = byteOrderMark + content
	}
	return content, nil
}

func errNotUTF8(name string) error {
	return fmt.Errorf("%s is not UTF-8, so its other characters would be spoilt: use FileEdit, with only ASCII in old_string and new_string", name)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// ourNotes matches what we add to a result, or put in the place of what it cannot show.
var ourNotes = regexp.MustCompile(`\[lines \d+-\d+ of \d+[;\]]|\[\d+ more bytes of this line are not shown\]|\[\d+ bytes left out\. All |\[… the middle of these \d+ bytes`)

// refuseOurText refuses to change a file from old to content if that adds text of ours.
func refuseOurText(name, old, content string) error {
	if strings.Count(content, "\uFFFD") > strings.Count(old, "\uFFFD") {
		return fmt.Errorf("%s would gain U+FFFD, which stands for bytes that cannot be shown: leave those as they are, "+
			"copy files with Bash, and write the character itself as an escape", name)
	}
	if notes := ourNotes.FindAllString(content, -1); len(notes) > len(ourNotes.FindAllString(old, -1)) {
		return fmt.Errorf("%s would gain %q, which is a note about what you were not shown: change only your lines, with FileEdit", name, notes[0])
	}
	was := splitLines(strings.TrimPrefix(old, byteOrderMark))
	if now := splitLines(content); numbered(was, now) > numbered(was, was) || old != "" && countsUp(now) && !countsUp(was) {
		return fmt.Errorf("%s would gain FileRead's line numbers: leave out the number and the tab that start each line", name)
	}
	return nil
}

// numbered counts the lines that are one of a file's, as FileRead shows it.
func numbered(file, lines []string) (count int) {
	for _, line := range lines {
		number, text, found := strings.Cut(line, "\t")
		if !found {
			continue
		}
		if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(file) && text != "" && file[n-1] == text {
			count++
		}
	}
	return count
}

// countsUp reports whether every line starts with its own number and a tab.
func countsUp(lines []string) bool {
	for i, line := range lines {
		if !strings.HasPrefix(line, strconv.Itoa(i+1)+"\t") {
			return false
		}
	}
	return true
}
