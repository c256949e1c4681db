package deps

import (
	"regexp"
	"slices"
	"strings"
)

// clauseText matches one comparison of a range: what leads up to the version, the operator within that, the version and a wildcard.
var clauseText = regexp.MustCompile(`((\^|~=?|={1,3}|!=|[<>]=?)?\s*v?)(\d+(?:\.\d+)*(?:[-+a-w][\w.-]*|\.(?:post|dev)\d+)?)((?:\.[xX*])*)`)

// clause is one comparison of a manifest's version range.
type clause struct {
	lead, operator, version, wildcard string
	// partial says that numbers which are left out may be anything, as everywhere but in Python.
	partial bool
}

func parseClause(ecosystem Ecosystem, text string) clause {
	match := clauseText.FindStringSubmatch(text)
	c := clause{lead: match[1], operator: match[2], version: match[3], wildcard: match[4]}
	if c.operator == "" && ecosystem == Cargo && c.wildcard == "" {
		c.operator = "^"
	}
	c.partial = c.wildcard != "" || ecosystem != PyPI && len(parseVersion(c.version).numbers) < 3
	return c
}

func (c clause) admits(version string) bool {
	own, order := parseVersion(c.version), Compare(version, c.version)
	written := len(own.numbers)
	shares := func(n int) bool { return slices.Equal(own.first(n), parseVersion(version).first(n)) }
	equal := order == 0 || c.partial && shares(written)
	switch c.operator {
	case "^":
		fixed := slices.IndexFunc(own.numbers[:written-1], func(n int) bool { return n != 0 }) + 1
		return order >= 0 && (fixed > 0 && shares(fixed) || shares(written))
	case "~":
		return order >= 0 && shares(min(written, 2))
	case "~=":
		return order >= 0 && shares(written-1)
	case "!=":
		return !equal
	case "<":
		return order < 0
	case "<=":
		return order < 0 || equal
	case ">":
		return order > 0 && !equal
	case ">=":
		return order >= 0
	}
	return equal
}

// movedTo returns the clause of the same kind that admits an update, or "" if it is a bound that someone set against it.
func (c clause) movedTo(u Update) string {
	written, to := len(parseVersion(c.version).numbers), parseVersion(u.To.Version)
	switch c.operator {
	case "!=", ">", ">=":
		return ""
	case "<", "<=":
		if !u.Major() {
			return ""
		}
		next := nextSeries(u.To.Version)
		return strings.Replace(c.lead, "<=", "<", 1) + dotted(next.first(max(written, len(next.numbers))))
	}
	if c.partial || c.operator == "~=" {
		return c.lead + dotted(to.first(written)) + c.wildcard
	}
	version, _, _ := strings.Cut(u.To.Version, "+") // which ranges ignore
	return c.lead + version
}

// admits reports whether a range takes in a version.
func admits(ecosystem Ecosystem, versions, version string) bool {
	return slices.ContainsFunc(strings.Split(versions, "||"), func(part string) bool {
		if low, high, ok := strings.Cut(part, " - "); ok {
			part = ">=" + low + " <=" + high
		}
		return !slices.ContainsFunc(clauseText.FindAllString(part, -1), func(text string) bool { return !parseClause(ecosystem, text).admits(version) })
	})
}

// widen returns a range of the same kind that admits an update. One that does already, or is for another copy of the package, stays.
func widen(versions string, u Update) (string, error) {
	if !admits(u.Ecosystem, versions, u.Version) || admits(u.Ecosystem, versions, u.To.Version) {
		return versions, nil
	}
	parts := strings.Split(versions, "||")
	if len(parts) > 1 && u.Major() {
		return versions + " || ^" + u.To.Version, nil
	}
	for i, part := range parts {
		if !admits(u.Ecosystem, part, u.Version) || strings.Contains(part, " - ") {
			continue
		}
		parts[i] = clauseText.ReplaceAllStringFunc(part, func(text string) string {
			if c := parseClause(u.Ecosystem, text); !c.admits(u.To.Version) && c.movedTo(u) != "" {
				return c.movedTo(u)
			}
			return text
		})
	}
	if widened := strings.Join(parts, "||"); admits(u.Ecosystem, widened, u.To.Version) {
		return widened, nil
	}
	return "", refusef("the manifest's range %q rules it out", strings.TrimSpace(versions))
}
