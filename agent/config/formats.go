package config

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/contracts"
)

const variablePattern = `[A-Za-z_]\w*`

var formats = map[string]schema.Format{
	"name":     contracts.SkillName,
	"domain":   DomainName,
	"ref":      reference,
	"url":      webURL,
	"loopback": loopbackURL,
	"listen":   ListenAddress,
	"origin":   origin,
	"glob":     glob,
	"visible":  visible,
	"command":  checkCommand,
	"tool":     toolName,
	"project":  projectName,
	"branch":   matching(`[^-/.\s\pC~^:?*\[\\][^\s\pC~^:?*\[\\]*`, "must be the name of a branch, such as main"),
	"repo":     matching(`\w[\w-]*/\.?[\w-][\w.-]*`, "must have the form owner/name"),
	"level":    matching(`[0-3]`, "must be a level from 0 to 3"),
	"server":   matching(`[A-Za-z0-9][\w-]{0,63}`, "must be a name of up to 64 letters, digits, - and _"),
	"header":   matching(`[A-Za-z0-9][\w-]*`, "must be the name of a header: letters, digits, - and _"),
	"line":     matching(`[ -~]*`, "must be one line of ASCII"),
	"variable": matching(variablePattern, "must be the name of an environment variable, without $ or a value"),
	"path":     matching(`[^~$\\\pC][^\\\pC]*`, "must be a path with / between its parts; ~ and $NAME are not expanded"),
	"absolute": matching(`/\PC*`, "must be an absolute path; ~ and $NAME are not expanded"),
	"assignment": matching(variablePattern+`(?s:=.*)?`,
		"must be NAME, to pass a variable on, or NAME=value"),
}

// matching compiles its pattern on first use, since every command and every confined process loads this package.
func matching(pattern, allowed string) schema.Format {
	whole := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
	return func(text string) (string, error) {
		if !whole().MatchString(text) {
			return "", errors.New(allowed)
		}
		return text, nil
	}
}

var notInProjectName = regexp.MustCompile(`^\.|[/\\\pC]`)

// projectName counts the characters itself: a pattern with {1,100} takes megabytes to compile.
func projectName(text string) (string, error) {
	if text == "" || utf8.RuneCountInString(text) > 100 || notInProjectName.MatchString(text) {
		return "", errors.New("must be a name of up to 100 characters, with no slash and no dot in front")
	}
	return text, nil
}

// reservedDomains have a meaning of their own in the state folder or in scoring.
var reservedDomains = []string{"evolve", "changes", "cycles", "implementation"}

// DomainName checks a domain's name as contracts.SkillName does a skill's, and
// refuses the reserved ones.
func DomainName(name string) (string, error) {
	if slices.Contains(reservedDomains, strings.TrimPrefix(name, "/")) {
		return "", errors.New("must not be one of the reserved names " + strings.Join(reservedDomains, ", "))
	}
	return contracts.SkillName(name)
}

var referencePattern = regexp.MustCompile(`^\$(?:(` + variablePattern + `)|\{(` + variablePattern + `)\})$`)

func reference(text string) (string, error) {
	match := referencePattern.FindStringSubmatch(text)
	if match == nil {
		return "", errors.New(`must name an environment variable, as "$NAME": a credential is never written in this file`)
	}
	return "$" + match[1] + match[2], nil
}

func webURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return "", errors.New("must be a URL that starts with http:// or https://")
	}
	if parsed.User != nil {
		return "", errors.New("must not hold a user or a password: a credential is never written in this file")
	}
	return text, nil
}

// IsLoopback reports whether a host's name or address, with no look-up, is this machine's loopback.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is none
	return strings.EqualFold(host, "localhost") || address.IsLoopback()
}

func loopbackURL(text string) (string, error) {
	if _, err := webURL(text); err != nil {
		return "", err
	}
	if parsed, _ := url.Parse(text); IsLoopback(parsed.Hostname()) {
		return text, nil
	}
	return "", errors.New("must be on this machine: localhost, 127.0.0.1 or [::1]")
}

var lookalike = regexp.MustCompile(`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{2060}\x{feff}]`)

// visible refuses what a web page leaves in pasted text: a pattern that holds it
// looks right and matches nothing.
func visible(text string) (string, error) {
	if lookalike.MatchString(text) {
		return "", errors.New("holds a no-break or invisible space, as pasted text may: type it again")
	}
	return text, nil
}

// glob refuses a backslash, and what JSON makes of one, since a Windows path would
// be valid and match nothing.
func glob(text string) (string, error) {
	text = strings.TrimPrefix(text, "./")
	if text == "" || strings.ContainsAny(text, "\\\b\f\n\r\t") || !doublestar.ValidatePattern(text) {
		return "", errors.New("must be a path pattern with / between its parts, such as src/auth/*")
	}
	return visible(text)
}

// tools are the model's built-in tools.
var tools = []string{"Bash", "FileRead", "FileWrite", "FileEdit", "Grep", "Glob", "Agent"}

func knownTool(name string) bool {
	return name == "*" || strings.HasPrefix(strings.ToLower(name), "mcp__") ||
		slices.ContainsFunc(tools, func(tool string) bool { return strings.EqualFold(tool, name) })
}

// toolName refuses a slip for a built-in tool, whose rule would never match.
func toolName(name string) (string, error) {
	if knownTool(name) {
		return name, nil
	}
	bare, _, _ := strings.Cut(name, "(")
	for _, tool := range tools {
		if schema.Near(bare, tool) || strings.EqualFold("File"+bare, tool) {
			return "", errors.New("is not a tool; did you mean " + tool + "?")
		}
	}
	return name, nil
}

// checkCommand refuses what would run nothing, and so always pass.
func checkCommand(text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case text == "" || strings.HasPrefix(text, "#") && !strings.Contains(text, "\n"):
		return "", errors.New(`must be a command, such as "go vet ./..."`)
	case text == Auto:
		return "", errors.New("cannot be \"auto\": list the commands, of which `ooda doctor` names those that the repository configures")
	}
	return visible(text)
}
