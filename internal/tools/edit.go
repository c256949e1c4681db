package tools

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func (c checkout) edit(name string, args arguments) (string, error) {
	if args.OldString == *args.NewString {
		return "", errors.New("old_string and new_string are the same, so nothing would change")
	}
	text, err := c.loadText(name)
	if err != nil {
		return "", err
	}
	// A model assumes that the last line ends like the others, so lend it an ending.
	ending, lent := lineEnding(text), ""
	if !strings.HasSuffix(text, "\n") {
		lent = ending
	}
	text += lent
	found := occurrences(text, args.OldString)
	switch {
	case len(found) == 0:
		return "", fmt.Errorf("old_string is not in %s. %s", name, nearest(c.displayLines(text), args.OldString))
	case len(found) > 1 && !bool(args.ReplaceAll):
		return "", fmt.Errorf("old_string is in %s %d times (at %s); add the lines around the one you mean, or set replace_all",
			name, len(found), lineNumbers(text, found))
	case len(found)*len(*args.NewString) > maxFileBytes:
		return "", fmt.Errorf("the edit would add over %d MiB to %s", maxFileBytes>>20, name)
	}
	edited := splice(text, found, withEndings(*args.NewString, ending))
	if err := c.store(name, strings.TrimSuffix(edited, lent)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s at %s.", name, lineNumbers(text, found)), nil
}

// occurrences returns where old starts and ends in text, whichever line endings either has.
func occurrences(text, old string) [][]int {
	// Text decoded from JSON is valid UTF-8, so only a huge one fails to compile, and matches nothing.
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(withEndings(old, "\n")), "\n", `\r?\n`))
	if err != nil {
		return nil
	}
	return pattern.FindAllStringIndex(text, -1)
}

func splice(text string, spans [][]int, replacement string) string {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span[0]])
		out.WriteString(replacement)
		done = span[1]
	}
	return out.String() + text[done:]
}

func lineNumbers(text string, spans [][]int) string {
	const shown = 10
	var numbers []string
	for _, span := range spans[:min(len(spans), shown)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:span[0]], "\n")))
	}
	if len(spans) == 1 {
		return "line " + numbers[0]
	}
	if len(spans) > shown {
		numbers = append(numbers, "and more")
	}
	return "lines " + strings.Join(numbers, ", ")
}
