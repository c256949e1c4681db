package testguard

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// Ways to weaken a test cannot be listed, so comparison lists the opposite: all
// that was there must still be there, and what is new must be of a kind known
// to be harmless.
type comparison struct {
	lang *language
	used map[string]bool // names that the old tests refer to
}

// A place is the kind of block that a new line was put into.
type place int

const (
	amongTests place = iota
	insideTest
	insideTable
)

var (
	caseTable    = re(`(?i)^(?:for\b|@.*parametrize|.*\.each\(|(?:\w+ )?\w*(?:cases|tests|table|examples|\btt|\btcs)\b.*[\[{]$|.*\]struct\{$)`)
	tableRow     = re(`^(?:[\[({]|""|-?\d|pytest\.param\()`)
	jump         = re(`\b(?:return|continue|break|goto|recover|exit)\b`)
	reassignment = re(`[\w\])]=[^=>]`)
	word         = re(`[\pL_$][\pL\w$]*`)
	importSource = re(`^from\b.*?\bimport\b|\bfrom""|=require\(.*|[\w$]+(?:::|\.)|^(?:import|pub|use|const|let|var)\b|[\w$]+ as\b|\btype `)
)

// compareTests says how the new version of some tests may be weaker than the
// old, as the start of a sentence, or nothing.
func compareTests(lang *language, before, after []*block) string {
	c := comparison{lang: lang, used: map[string]bool{}}
	tokens := flatten(before...)
	for i, token := range tokens {
		if isWord(token) && tokens[i-1] != "." && token != "_" { // tokens[0] is a newline
			c.used[token] = true
		}
	}
	return c.blocks(before, after, amongTests)
}

func (c comparison) blocks(before, after []*block, where place) string {
	if where == amongTests {
		var oldImports, newImports []string
		before, oldImports = c.splitImports(before)
		after, newImports = c.splitImports(after)
		if problem := c.imports(oldImports, newImports); problem != "" {
			return problem
		}
	}
	essences := make([]string, len(after))
	for i, b := range after {
		essences[i] = essence(flatten(b))
	}
	if essence(flatten(before...)) == strings.Join(essences, " ") {
		return ""
	}
	for _, old := range before {
		i := slices.Index(essences, essence(flatten(old)))
		if i < 0 {
			if i = slices.IndexFunc(after, old.sameHead); i < 0 {
				return "Removes or changes " + old.quote() + " in the existing tests of"
			}
			if problem := c.edited(old, after[i], where); problem != "" {
				return problem
			}
		}
		if problem := c.added(after[:i], where); problem != "" {
			return problem
		}
		after, essences = after[i+1:], essences[i+1:]
	}
	return c.added(after, where)
}

func (b *block) sameHead(other *block) bool { return essence(b.tokens) == essence(other.tokens) }

func (b *block) quote() string { return "“" + plain.Line(b.head(), 60) + "”" }

// edited compares two versions of a block that begin alike.
func (c comparison) edited(before, after *block, where place) string {
	if len(before.marks) != len(after.marks) {
		return "Changes the decorators or attributes of " + before.quote() + " in the existing tests of"
	}
	if problem := c.blocks(before.marks, after.marks, insideTest); problem != "" {
		return problem
	}
	switch head := before.head(); {
	case c.lang.group.MatchString(head):
		where = amongTests
	case caseTable.MatchString(head), where == insideTable && head == "[":
		where = insideTable
	default:
		where = insideTest
	}
	return c.blocks(before.body, after.body, where)
}

func (c comparison) added(blocks []*block, where place) string {
	for _, b := range blocks {
		if !c.harmless(b, where) {
			return "Adds " + b.quote() + ", which may weaken the existing tests of"
		}
	}
	return ""
}

func (c comparison) harmless(b *block, where place) bool {
	head, text := b.head(), b.unmarked()
	switch {
	case c.lang.hook.MatchString(head), c.lang.hook.MatchString(code(flatten(b.marks...))):
		return false
	case c.lang.test.MatchString(head), where == insideTable && tableRow.MatchString(head):
		return true
	case where != amongTests && jump.MatchString(text):
		return false
	case c.lang.assertion.MatchString(text):
		return c.lang != golang || !reassignment.MatchString(text)
	}
	// A new name is harmless. An old one would shadow what the old tests use.
	declared := c.lang.declares.FindStringSubmatch(head)
	return declared != nil && !slices.ContainsFunc(word.FindAllString(strings.Join(declared[1:], " "), -1),
		func(name string) bool { return c.used[name] })
}

func (c comparison) splitImports(blocks []*block) (rest []*block, imports []string) {
	for _, b := range blocks {
		tokens := flatten(b)
		if c.lang.imports.MatchString(code(tokens)) {
			imports = append(imports, strings.Join(tokens, tokenSeparator))
		} else {
			rest = append(rest, b)
		}
	}
	return rest, imports
}

const tokenSeparator = "\x00"

// imports lets import statements grow, merge and move, but not lose a name or
// bind again one that the old tests use.
func (c comparison) imports(before, after []string) string {
	const problem = "Changes what is imported by the existing tests of"
	bound := map[string]int{}
	for _, old := range before {
		if !slices.ContainsFunc(after, func(statement string) bool { return covers(statement, old) }) {
			return problem
		}
		for _, name := range boundNames(old) {
			bound[name]++
		}
	}
	for _, statement := range after {
		for _, name := range boundNames(statement) {
			if bound[name]--; bound[name] < 0 && c.used[name] {
				return problem
			}
		}
	}
	return ""
}

// covers reports whether a statement has every name and path of an older one.
func covers(statement, old string) bool {
	tokens := strings.Split(strings.ReplaceAll(statement, "'", `"`), tokenSeparator)
	for token := range strings.SplitSeq(strings.ReplaceAll(old, "'", `"`), tokenSeparator) {
		if (isWord(token) || isString(token)) && !slices.Contains(tokens, token) {
			return false
		}
	}
	return true
}

func boundNames(statement string) []string {
	return word.FindAllString(importSource.ReplaceAllString(code(strings.Split(statement, tokenSeparator)), " "), -1)
}
