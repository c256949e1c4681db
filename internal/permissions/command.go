package permissions

import (
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// command is one program and its arguments.
type command struct {
	assigns []word // the NAME=value words before it
	words   []word // never empty
	stdin   string // a here-document, or the text of the pipeline that feeds it
	dir     string // where an earlier cd went, if that is known to be absolute
	// passive marks a wrapper, or a guess at what a launcher runs. A rule can
	// restrict it, but none needs to allow it.
	passive bool
}

func (c command) String() string { return join(c.words, word.String) }

// name is the program without its folder, in lower case because macOS finds it in any.
func (c command) name() string { return strings.ToLower(path.Base(c.words[0].text)) }

var systemPrograms = set("/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/go/bin /opt/homebrew/bin")

// installed tells the system's ls from a ./ls that anyone could have written.
func (c command) installed() bool {
	dir, base := path.Split(c.words[0].text)
	return base == c.name() && (dir == "" || systemPrograms[strings.TrimSuffix(dir, "/")])
}

var gitValueFlags = set("-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source")

// args returns the arguments, without git's global flags.
func (c command) args() []word {
	args := c.words[1:]
	for c.name() == "git" && len(args) > 1 && strings.HasPrefix(args[0].text, "-") && !args[0].dynamic {
		if gitValueFlags[args[0].text] {
			if args[1].dynamic {
				break
			}
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// bare is the command by its name alone, with the arguments that matter.
func (c command) bare() []word { return append([]word{fixed(c.name())}, c.args()...) }

// trustedSpellings are the texts that an allow pattern may match.
func (c command) trustedSpellings() []string {
	forms := [][]word{c.words, slices.Concat(c.assigns, c.words)}
	if c.installed() {
		forms = append(forms, c.bare())
	}
	return spell(forms, word.String, asWritten)
}

// everySpelling lists the texts that a deny or an ask pattern may match.
func (c command) everySpelling() []string {
	named := append([]word{fixed(c.name())}, c.words[1:]...)
	return spell([][]word{c.words, slices.Concat(c.assigns, c.words), named, c.bare()}, word.String, asWritten, unquoted)
}

func spell(forms [][]word, ways ...func(word) string) []string {
	var texts []string
	for _, form := range forms {
		for _, way := range ways {
			if text := join(form, way); !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// couldBecome reports whether an expansion could make c match the rule, as `git $VERB` could "git push*".
func (c command) couldBecome(rule config.Rule) bool {
	for _, words := range [][]word{c.words, c.bare()} {
		i := slices.IndexFunc(words, func(w word) bool { return !w.certain() })
		if i < 1 {
			continue
		}
		stem := words[i].stem()
		if c.name() == "git" && strings.HasPrefix(words[1].text, "-") && c.args()[0].text == words[1].text {
			i, stem = 1, "" // an expansion among the global flags can hold the verb too
		}
		if couldMatch(rule.Pattern, join(words[:i], unquoted)+" "+stem) {
			return true
		}
	}
	return false
}
