package testrun

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([A-Z])`)

// Readable strips colours and control characters, and turns the events of
// `go test -json` into the text that they carry.
func Readable(output string) string {
	output = strings.ReplaceAll(goText(output), "\r\n", "\n")
	if strings.Contains(output, "\x1b") {
		output = escapes.ReplaceAllString(output, "")
	}
	return plain.Text(strings.ReplaceAll(output, "\r", "\n"))
}

// logPrefix is what CI and workspace tools put before a runner's lines: a
// timestamp, or the package as pnpm and Turborepo name it.
var logPrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT[\d:.]+Z|[\w@./-]+[ :]test:)( |$)`)

func cleanLines(output, dir string) []string {
	output = Readable(output)
	if dir != "" {
		output = strings.NewReplacer("file://"+dir+"/", "", dir+"/", "").Replace(output)
	}
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		if len(line) > maxLineBytes && !junitStart.MatchString(line) {
			line = plain.Clip(line, maxLineBytes/2) + plain.Tail(line, maxLineBytes/2)
		}
		lines[i] = strings.TrimRight(line[len(logPrefix.FindString(line)):], " \t")
	}
	return lines
}

// maxBlock bounds the lines of one failure, which keeps reading linear.
const maxBlock = 400

// block returns lines[from:] up to the first that ends matches.
func block(lines []string, from int, ends *regexp.Regexp) []string {
	lines = lines[min(from, len(lines)):min(from+maxBlock, len(lines))]
	if end := slices.IndexFunc(lines, ends.MatchString); end >= 0 {
		return lines[:end]
	}
	return lines
}

var countedWord = regexp.MustCompile(`(\d+) ([a-z]+)`)

// sum adds up the figures of a summary such as "2 failed, 5 passed" that carry one of the words.
func sum(summary string, words ...string) (total int) {
	for _, m := range countedWord.FindAllStringSubmatch(summary, -1) {
		if slices.Contains(words, m[2]) {
			total += number(m[1])
		}
	}
	return total
}

// number reads a count. An absurd one is capped, so that sums cannot overflow.
func number(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int(n)
}
