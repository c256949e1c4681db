package testguard

import (
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
)

// A block is a line of source with all that is nested under it. It is as much
// syntax as comparing two versions of a test needs, in any of our languages.
type block struct {
	tokens   []string
	level    int
	indented bool     // a statement whose indentation has meaning
	marks    []*block // the decorators or attributes before it
	body     []*block
}

const (
	// bracketLevel makes one bracket nest deeper than any indentation.
	bracketLevel = diff.MaxText
	// maxDepth bounds the work of a comparison. Deeper lines become siblings.
	maxDepth = 64
	// beforeRegexLiteral holds the tokens after which a slash is no division.
	beforeRegexLiteral = "(,=:[!&|?{;>"
)

var regexLiteral = regexp.MustCompile(`^/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/*\\\n])(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n])*/`)

// outline parses source into blocks, without its comments. It accepts any text.
func (l *language) outline(source string) []*block {
	root := &block{level: -1}
	open := []*block{root}
	for _, line := range l.lines(strings.ReplaceAll(plain.Decode(source), "\r\n", "\n")) {
		for open[len(open)-1].level >= line.level {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		for n := len(parent.body); n > 0 && parent.body[n-1].isMark(); n-- {
			mark := parent.body[n-1]
			line.marks, mark.marks = mark.marks, nil
			line.marks = append(line.marks, mark)
			parent.body = parent.body[:n-1]
		}
		parent.body = append(parent.body, line)
		if len(open) < maxDepth {
			open = append(open, line)
		}
	}
	return root.body
}

func (l *language) lines(source string) []*block {
	var lines []*block
	var line *block
	depth, indent, previous := 0, 0, ""
	for source != "" {
		token := l.next(source, previous)
		source = source[len(token):]
		switch {
		case token == "\n":
			line, indent = nil, 0
		case strings.TrimSpace(token) == "":
			indent += len(token)
		case token == "\\\n", !isWordByte(token[0]) && l.comment.MatchString(token) && !directive.MatchString(token):
		default:
			if line == nil {
				line = &block{level: depth * bracketLevel, indented: l.indents && depth == 0}
				if line.indented {
					line.level = indent
				}
				lines = append(lines, line)
			}
			line.tokens, previous = append(line.tokens, token), token
			depth = max(depth+nesting(token), 0)
		}
	}
	return lines
}

// next returns the token that source starts with.
func (l *language) next(source, previous string) string {
	if l.regexLiterals && source[0] == '/' && strings.Contains(beforeRegexLiteral, previous) {
		if token := regexLiteral.FindString(source); token != "" {
			return token
		}
	}
	if strings.IndexByte("\"'`/#\\rb", source[0]) >= 0 { // spares most tokens the slow pattern
		if token := l.token.FindString(source); token != "" {
			return token
		}
	}
	end := 0
	for end < len(source) && isWordByte(source[end]) {
		end++
	}
	return source[:max(end, 1)]
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func (b *block) isMark() bool {
	return b.tokens[0] == "@" || strings.HasPrefix(b.head(), "#[") && strings.HasSuffix(b.unmarked(), "]")
}

// head is the block's first line as code.
func (b *block) head() string { return code(b.tokens) }

// unmarked is the whole block as code, without the decorators or attributes before it.
func (b *block) unmarked() string { return code(flatten(&block{tokens: b.tokens, body: b.body})) }

// flatten lists the tokens of blocks, with a newline before each line.
func flatten(blocks ...*block) []string {
	var tokens []string
	var walk func(blocks []*block)
	walk = func(blocks []*block) {
		for _, b := range blocks {
			walk(b.marks)
			tokens = append(append(tokens, "\n"), b.tokens...)
			walk(b.body)
			if b.indented {
				tokens = append(tokens, dedent)
			}
		}
	}
	walk(blocks)
	return tokens
}

// dedent ends a statement that indentation delimits.
const dedent = "\v"

// code joins tokens for patterns to search: strings are emptied, and a space
// stands only between words.
func code(tokens []string) string {
	var out strings.Builder
	previous := ""
	for _, token := range tokens {
		switch {
		case token == dedent:
			continue
		case isString(token):
			token = `""`
		case isWord(token) && isWord(previous):
			out.WriteByte(' ')
		}
		out.WriteString(token)
		previous = token
	}
	return strings.TrimSpace(out.String())
}

// essence joins tokens without what a formatter may change: line breaks,
// semicolons, trailing commas and the kind of quote.
func essence(tokens []string) string {
	var kept []string
	for i, token := range tokens {
		switch {
		case token == "\n" && i > 0 && tokens[i-1] == "return": // a break here ends the statement
		case token == "\n", token == ";":
			continue
		case nesting(token) < 0 && len(kept) > 0 && kept[len(kept)-1] == ",":
			kept = kept[:len(kept)-1]
		case len(token) > 1 && token[0] == '\'':
			token = `"` + token[1:len(token)-1] + `"`
		case strings.HasPrefix(token, "//"):
			token = strings.Join(strings.Fields(token), " ")
		}
		kept = append(kept, token)
	}
	return strings.TrimSuffix(strings.Join(kept, " "), " ,")
}

func isString(token string) bool {
	return len(token) > 1 && (strings.ContainsAny(token[len(token)-1:], "\"'`") || strings.HasSuffix(token, `"#`))
}

func isWord(token string) bool { return token != "" && isWordByte(token[0]) && !isString(token) }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
