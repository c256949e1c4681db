package workspace

import (
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var (
	notDownloaded = regexp.MustCompile(`(?i)ENOTCACHED|offline|network (connectivity )?(is|was) disabled|no matching distribution|GOPROXY=off|UnknownHost|unknown host|connection refused|ECONNREFUSED`)
	refused       = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|(failed|unable|cannot|could not|couldn't) (to )?connect|proxy`)
	// setupNoise matches notices, which package managers print last, and the source line that Node prints before an error.
	setupNoise = regexp.MustCompile(`(?im)^(npm (notice|warn)|\[notice\]|npm (error|ERR!) A complete log|npm (error|ERR!)\s*$|[ \t]*throw ).*\n?`)
	errorLine  = regexp.MustCompile(`(?im)^.*(\b(error|fatal|failed|cannot|could not|not found|denied)\b|ERR[!_]|×).*`)
)

// explainingLines returns the log from its first error on, and its end too if that is far off.
func explainingLines(log string) string {
	log = strings.TrimSpace(setupNoise.ReplaceAllString(log, ""))
	at := errorLine.FindStringIndex(log)
	if at == nil || len(log) <= maxSetupTail {
		return plain.Tail(log, maxSetupTail)
	}
	return plain.BothEnds(log[at[0]:], maxSetupTail)
}

const (
	// setupProblem starts a problem that is setup's own, and not that of fetching the commit.
	setupProblem    = "setup_command "
	registryRefused = "A registry refused it: name the variable that holds the credential in setup_env"
	cutOff          = "cannot use your proxy"
)

// environmentCause returns the words by which a problem of setup's shows that no commit can mend it, or "".
func environmentCause(problem string) string {
	sentence, _, _ := strings.Cut(problem, "\n")
	for _, words := range []string{registryRefused, cutOff} {
		if strings.Contains(sentence, words) {
			return words
		}
	}
	return ""
}

// setupRemedies go from the surest sign to the least.
var setupRemedies = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{
		regexp.MustCompile(`(?i)\b(E40[13]|ENEEDAUTH|401 Unauthorized|403 Forbidden|status( code)?:? 40[13])\b|authentication (failed|required)|could not read Username`),
		registryRefused,
	},
	{
		regexp.MustCompile(`(?i)\b(E404|ETARGET|404 Not Found|HTTP 404)\b|no matching (distribution|version|package)|unknown revision|could not find (artifact|gem)`),
		"A package was not found: correct the manifest, or name a private registry's variables in setup_env",
	},
	{
		regexp.MustCompile(`(?i)(could not|couldn't|cannot|unable to|failed to) (fetch|download|clone|access)\b.*\bhttps?://`),
		"A download failed: see that this machine can reach that address, or name its credential's variable in setup_env",
	},
	{
		regexp.MustCompile(`(?im)command not found|: not found$`),
		"A program is missing: install it, or add its folder to sandbox.read_paths and to PATH",
	},
	{
		regexp.MustCompile(`(?i)permission denied|read-only file system|\b(EACCES|EROFS)\b`),
		"It was denied a path: write only to the checkout and $HOME, and list what it reads in sandbox.read_paths",
	},
}

func setupAdvice(evidence string) string {
	for _, remedy := range setupRemedies {
		if remedy.sign.MatchString(evidence) {
			return remedy.advice
		}
	}
	return "Correct it, or name the variables that it needs in setup_env"
}

// lostNetwork matches the line in which a package manager tells of an outage.
var lostNetwork = regexp.MustCompile(`(?im)^.*(` + strings.Join([]string{
	`failure in name resolution`, `could(n't| not) resolve (host|proxy)`, `dial tcp: lookup `, `dns error`,
	`name or service not known`, `nodename nor servname`, `network is (unreachable|down)`, `no route to host`,
	`\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ETIMEDOUT|ECONNRESET)\b`, `i/o timeout`, `tls handshake timeout`,
	`(connection|read|operation) timed out`, `connection reset by peer`,
	`\b(429 too many requests|502 bad gateway|503 service unavailable|504 gateway time-?out)`, `code E(429|50[234])`,
}, "|") + `).*$`)

// Outage returns the line near the end of a failed command's log that tells of a lost network, or "".
func Outage(log string) string { return lostNetwork.FindString(plain.Tail(log, 4*maxSetupTail)) }
