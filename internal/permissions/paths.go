package permissions

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ooda/ooda/agent/config"
)

// OffLimits says why no file tool may touch a cleaned path, whatever the
// settings say, or returns "".
func OffLimits(name string) string {
	parts := strings.Split(fold(name), "/")
	switch {
	case path.IsAbs(name) || parts[0] == "..":
		return fmt.Sprintf("%s is outside the checkout; give a path relative to its root", cite(name))
	case slices.Contains(parts, ".git"):
		return fmt.Sprintf("%s is in .git, which file tools never touch", cite(name))
	case holdsSecrets(parts[len(parts)-1]):
		return fmt.Sprintf("%s may hold secrets; file tools never touch .env files or private keys", cite(name))
	}
	return ""
}

// fold spells a name as the most forgiving file system sees it: in one letter
// case, and without the invisible characters that macOS ignores.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

var (
	envTemplates  = set(".example .sample .template .dist")
	keyFiles      = set(".env .envrc id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk")
	keyExtensions = set(".key .p12 .pfx .p8 .ppk .jks .keystore .env")
)

func holdsSecrets(base string) bool {
	ext := path.Ext(base)
	return keyFiles[base] || keyExtensions[ext] || strings.HasPrefix(base, ".env.") && !envTemplates[ext]
}

func (p policy) judgePath(name string) Verdict {
	if why := OffLimits(name); why != "" {
		return Verdict{Action: Deny, Reason: why}
	}
	return p.judgeInput(name, coversPath(name))
}

func coversPath(name string) func(config.Rule) bool {
	return func(rule config.Rule) bool {
		pattern, subject := strings.TrimPrefix(rule.Pattern, "./"), name
		if rule.Action != Allow {
			// Some file systems ignore letter case, so a restriction must too.
			pattern, subject = fold(pattern), fold(name)
		}
		return matchRule(pattern, subject) || strings.HasPrefix(pattern, "**/") && match(pattern, "/"+subject)
	}
}
