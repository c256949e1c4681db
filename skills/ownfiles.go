package skills

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ooda/ooda/agent/plain"
)

// withOwnFiles lets `./run.sh` and `sh skills/NAME/run.sh` work for a folder that
// is not committed: a word that names nothing in the checkout, but a file of the
// skill's, comes to name that file. The rest of the command stays as written.
func withOwnFiles(command, name, folder, checkout string) string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return command // the shell says what is wrong with it
	}
	var words []*syntax.Word
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			for i, word := range call.Args {
				if i > 0 || strings.ContainsAny(literal(word), "/.") { // a bare first word is a program on the PATH
					words = append(words, word)
				}
			}
		}
		return true
	})
	slices.SortFunc(words, func(a, b *syntax.Word) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	for _, word := range words {
		file := path.Clean(literal(word))
		own := strings.TrimPrefix(file, path.Join(folderName, name)+"/")
		if _, err := os.Lstat(filepath.Join(checkout, file)); err == nil || !filepath.IsLocal(own) {
			continue
		}
		if info, err := os.Stat(filepath.Join(folder, own)); err == nil && info.Mode().IsRegular() {
			command = command[:word.Pos().Offset()] + `"$OODA_SKILL_DIR"/` + plain.ShellQuote(own) + command[word.End().Offset():]
		}
	}
	return command
}

// literal returns the text of a word that is plain or wholly quoted, and otherwise "".
func literal(word *syntax.Word) string {
	if len(word.Parts) == 1 {
		switch part := word.Parts[0].(type) {
		case *syntax.SglQuoted:
			return part.Value
		case *syntax.DblQuoted:
			return (&syntax.Word{Parts: part.Parts}).Lit()
		}
	}
	return word.Lit()
}
