package permissions

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ooda/ooda/agent/plain"
)

// word is one argument, as far as it can be known without running anything.
type word struct {
	text    string // without quotes and escapes; an expansion stays as it was written
	source  string // as it was written
	dynamic bool   // holds an expansion, so it may become any words at all
	glob    bool   // holds a wildcard, so it may become names of files
}

func fixed(text string) word { return word{text: text, source: text} }

// fromInput stands for the arguments that xargs reads when it runs.
var fromInput = word{text: "{}", source: "{}", dynamic: true}

func (w word) certain() bool { return !w.dynamic && !w.glob }

// stem is the start of the word that no expansion can change.
func (w word) stem() string {
	if w.certain() {
		return w.text
	}
	return w.text[:max(0, strings.IndexAny(w.text, "$`*?[{<>(@+!"))]
}

// String spells the word in one way however it was quoted.
func (w word) String() string {
	switch {
	case !w.certain():
		return w.source
	case w.text == "" || strings.ContainsAny(w.text, " \t\n'\"`$\\*?;&|<>()"):
		return plain.ShellQuote(w.text)
	}
	return w.text
}

func readWord(src string, node *syntax.Word) word {
	w := word{source: sourceOf(src, node)}
	w.add(src, node.Parts, false)
	braces := *node // SplitBraces rewrites the word that it is given
	if syntax.SplitBraces(&braces) {
		for _, part := range braces.Parts {
			if _, ok := part.(*syntax.BraceExp); ok {
				w.dynamic = true
			}
		}
	}
	return w
}

func (w *word) add(src string, parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.addLiteral(part.Value, quoted)
		case *syntax.DblQuoted:
			w.add(src, part.Parts, true)
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				w.dynamic = true
				w.text += "$"
			}
			w.text += part.Value
		default:
			w.dynamic = true
			w.text += sourceOf(src, part)
		}
	}
}

func (w *word) addLiteral(value string, quoted bool) {
	var text strings.Builder
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\' && i+1 < len(value) && (!quoted || strings.IndexByte("$`\"\\", value[i+1]) >= 0):
			i++
		case !quoted && (c == '*' || c == '?' || c == '[' && w.source != "["):
			w.glob = true
		}
		text.WriteByte(value[i])
	}
	w.text += text.String()
}

func sourceOf(src string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(src))
	return src[min(int(node.Pos().Offset()), end):end]
}

func join(words []word, spell func(word) string) string {
	spelled := make([]string, len(words))
	for i, w := range words {
		spelled[i] = spell(w)
	}
	return strings.Join(spelled, " ")
}

func unquoted(w word) string  { return w.text }
func asWritten(w word) string { return w.source }
func isDynamic(w word) bool   { return w.dynamic }
