package deps

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is as much of a semantic or a Python version as it takes to order them.
type version struct {
	numbers []int
	suffix  string // a pre-release, or one of Python's post-releases
}

var (
	versionText = regexp.MustCompile(`^v?(\d+(?:\.\d+)*)([^+]*)`)
	digits      = regexp.MustCompile(`\d+`)
)

func parseVersion(text string) (v version) {
	match := versionText.FindStringSubmatch(text)
	if match == nil {
		return version{suffix: text}
	}
	for part := range strings.SplitSeq(match[1], ".") {
		n, _ := strconv.Atoi(part)
		v.numbers = append(v.numbers, n)
	}
	v.suffix = match[2]
	return v
}

// first returns the first n numbers. Those that are not written are 0.
func (v version) first(n int) []int {
	numbers := make([]int, n)
	copy(numbers, v.numbers)
	return numbers
}

// stage is below 0 for a pre-release, and above it for a post-release.
func (v version) stage() int {
	switch {
	case v.suffix == "":
		return 0
	case strings.HasPrefix(v.suffix, ".post"):
		return 1
	}
	return -1
}

// Compare orders two versions of a package.
func Compare(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	n := max(len(x.numbers), len(y.numbers))
	if order := cmp.Or(slices.Compare(x.first(n), y.first(n)), cmp.Compare(x.stage(), y.stage())); order != 0 {
		return order
	}
	padded := func(suffix string) string {
		return digits.ReplaceAllStringFunc(suffix, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return strings.Compare(padded(x.suffix), padded(y.suffix))
}

// series is what releases share that promise not to break each other's users. Below 1.0 that takes in the minor.
func series(text string) []int {
	v := parseVersion(text)
	if v.first(1)[0] == 0 {
		return v.first(2)
	}
	return v.first(1)
}

// Series names a version's series, as "2" or "0.4".
func Series(version string) string { return dotted(series(version)) }

func sameSeries(a, b string) bool { return slices.Equal(series(a), series(b)) }

// nextSeries is the lowest version above a version's series.
func nextSeries(text string) version {
	numbers := series(text)
	numbers[len(numbers)-1]++
	return version{numbers: numbers}
}

func dotted(numbers []int) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = strconv.Itoa(n)
	}
	return strings.Join(parts, ".")
}

// pick answers a query from all of a package's releases. A pre-release is given only when it is asked for by name.
func (q Query) pick(releases []Release) (newest Release) {
	for _, r := range releases {
		named := q.OrEqual && Compare(r.Version, q.Below) == 0
		inBounds := parseVersion(r.Version).stage() >= 0 && (q.Below == "" || Compare(r.Version, q.Below) < 0)
		if (named || inBounds) && (newest.Version == "" || Compare(r.Version, newest.Version) > 0) {
			newest = r
		}
	}
	return newest
}
