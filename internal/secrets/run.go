package secrets

import (
	"regexp/syntax"
	"unicode/utf8"
)

// run is so many bytes in a row, all of one class. Looking for one is far quicker than trying a pattern.
type run struct {
	length int
	class  [256]bool
}

// neededRun returns a run that every match of a pattern has. Its length may be 0.
func neededRun(pattern *syntax.Regexp) (needed run) {
	switch pattern.Op {
	case syntax.OpCapture:
		return neededRun(pattern.Sub[0])
	case syntax.OpRepeat:
		if sub := pattern.Sub[0]; sub.Op == syntax.OpCharClass {
			return run{pattern.Min, bytesOf(sub.Rune)}
		}
	case syntax.OpConcat:
		for _, sub := range pattern.Sub {
			if r := neededRun(sub); r.length > needed.length {
				needed = r
			}
		}
	case syntax.OpAlternate:
		for i, sub := range pattern.Sub {
			r := neededRun(sub)
			if i == 0 || r.length < needed.length {
				needed.length = r.length
			}
			for b, in := range r.class {
				needed.class[b] = needed.class[b] || in
			}
		}
	}
	return needed
}

// bytesOf returns the bytes that can be part of a character in some ranges, each given by its first and last.
func bytesOf(ranges []rune) (class [256]bool) {
	for i := 0; i < len(ranges); i += 2 {
		first, last := min(ranges[i], utf8.RuneSelf), ranges[i+1]
		if last >= utf8.RuneSelf {
			last = 0xff
		}
		for b := first; b <= last; b++ {
			class[b] = true
		}
	}
	return class
}

// find returns where the first such run in text starts, or -1.
func (r *run) find(text string) int {
	for start := 0; start+r.length <= len(text); {
		// From the end, since a byte of another class rules out every start up to it.
		i := start + r.length
		for i > start && r.class[text[i-1]] {
			i--
		}
		if i == start {
			return start
		}
		start = i
	}
	return -1
}
