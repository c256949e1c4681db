package deps

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// requirementFiles are where a Python project says what it needs.
const requirementFiles = "{pyproject.toml,setup.py,setup.cfg,tox.ini,{,test/,tests/}*requirements*.{txt,in},requirements/*.{txt,in}}"

// pipRequirement is a Python requirement in a file.
type pipRequirement struct {
	span
	name     string
	versions span // empty if it allows any
	quoted   bool // it is a string in a list, and not a line
}

const pipClause = `(?:[<>=!~]=|[<>])=?[ \t]*[\w.*+!-]+`

// requirementText has a name, extras and versions, before its end, a marker, a comment or a hash.
var requirementText = regexp.MustCompile(`^[ \t]*(\w[\w.-]*)(?:[ \t]*\[[^\]]*\])?(?:[ \t(]*(` + pipClause + `(?:[ \t]*,[ \t]*` + pipClause + `)*)[ \t,]*\)?|())\s*($|[;#\\]|--)`)

func appendRequirement(list []pipRequirement, text string, at span, quoted bool) []pipRequirement {
	m := requirementText.FindStringSubmatchIndex(at.in(text))
	if m == nil {
		return list
	}
	versions := span{at.from + max(m[4], m[6]), at.from + max(m[5], m[7])}
	return append(list, pipRequirement{at, pythonName(at.in(text)[m[2]:m[3]]), versions, quoted})
}

var upperBound = regexp.MustCompile(`^\s*<`)

// bounded puts a bound in the place of the requirement's upper one. An exact version has not moved, and stays.
func (r pipRequirement) bounded(text, bound string) string {
	old := r.versions.in(text)
	if strings.Contains(old, "==") && !strings.Contains(old, "*") {
		return text
	}
	clauses := slices.DeleteFunc(strings.Split(old, ","), func(c string) bool { return c == "" || upperBound.MatchString(c) })
	if strings.Contains(old, ", ") {
		bound = " " + bound
	}
	return r.versions.replace(text, strings.TrimSpace(strings.Join(append(clauses, bound), ",")))
}

// preceded puts another requirement before this one, in the same style.
func (r pipRequirement) preceded(text, other string) string {
	at := r.from
	if r.quoted {
		at--
		other = text[at:r.from] + other + text[at:r.from] + ","
	}
	lead := text[strings.LastIndexByte(text[:at], '\n')+1 : at]
	switch {
	case strings.Contains(r.versions.in(text), "==") && strings.Contains(text, "--hash"): // pip would want a hash for it too
		return text
	case strings.TrimSpace(lead) == "":
		other += "\n" + lead
	case r.quoted:
		other += " "
	default: // it follows its key in an INI file
		other += "\n    "
	}
	return span{at, at}.replace(text, other)
}

var (
	// untested matches a set of requirements that tests do not run with.
	untested = regexp.MustCompile(`(?i)(^|[^a-z])(docs?|documentation|release|min|minimum|setup_requires)($|[^a-z])`)
	// pythonList starts a list or a dict in setup.py that is named as if it held requirements.
	pythonList  = regexp.MustCompile(`(?i)(\w*(?:requir|dep|extras)\w*)["']?\s*[=:]\s*[\[({]`)
	pythonToken = regexp.MustCompile(`#.*|"[^"\n]*"(\s*:)?|'[^'\n]*'(\s*:)?|[\[\](){}]`)
	iniKey      = regexp.MustCompile(`^([\w.-]+)[ \t]*[=:][ \t]*`)
)

// requirementLists returns a file's requirements in order, list by list.
func requirementLists(file, text string) (lists [][]pipRequirement) {
	last := ""
	add := func(list string, at span, quoted bool) {
		if untested.MatchString(list) {
			return
		}
		if list != last {
			last, lists = list, append(lists, nil)
		}
		lists[len(lists)-1] = appendRequirement(lists[len(lists)-1], text, at, quoted)
	}
	switch path.Ext(file) {
	case ".toml":
		for _, s := range tomlStrings(text) {
			if list := strings.Join(s.keys, "."); pythonSections.MatchString(list) {
				add(list, s.content(), true)
			}
		}
	case ".py":
		eachSetupString(text, func(list string, at span) { add(list, at, true) })
	case ".cfg", ".ini":
		eachINIRequirement(text, func(list string, at span) { add(list, at, false) })
	default:
		eachLine(text, func(at span, _ bool) { add(path.Base(file), at, false) })
	}
	return lists
}

// lineEnds keeps every offset. pip also ends a line at a lone carriage return.
var lineEnds = strings.NewReplacer("\r\n", "\r\n", "\r", "\n")

// eachLine visits the lines of a text, without their indentation.
func eachLine(text string, visit func(at span, indented bool)) {
	from := 0
	for line := range strings.Lines(lineEnds.Replace(text)) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		visit(span{from + indent, from + len(line)}, indent > 0)
		from += len(line)
	}
}

func eachINIRequirement(text string, visit func(list string, at span)) {
	var section, key string
	eachLine(text, func(at span, indented bool) {
		if line := at.in(text); !indented && strings.HasPrefix(line, "[") {
			section, key = strings.TrimSpace(line), ""
		} else if m := iniKey.FindStringSubmatch(line); m != nil && !indented {
			key, at.from = m[1], at.from+len(m[0])
		}
		if key == "install_requires" || key == "deps" && section == "[testenv]" || key != "" && section == "[options.extras_require]" {
			visit(section+key, at)
		}
	})
}

func eachSetupString(text string, visit func(list string, at span)) {
	end := 0
	for _, m := range pythonList.FindAllStringSubmatchIndex(text, -1) {
		if m[0] < end { // inside the last
			continue
		}
		list, depth := text[m[2]:m[3]], 1
		for end = m[1]; depth > 0; {
			next := pythonToken.FindStringIndex(text[end:])
			if next == nil {
				return
			}
			token := span{end + next[0], end + next[1]}
			switch word := token.in(text); {
			case word == "[", word == "(", word == "{":
				depth++
			case word == "]", word == ")", word == "}":
				depth--
			case word[0] == '#':
			case strings.HasSuffix(word, ":"): // the name of an extra
				list = text[m[2]:m[3]] + word
			default:
				visit(list, span{token.from + 1, token.to - 1})
			}
			end = token.to
		}
	}
}
