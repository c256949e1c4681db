package safety

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
)

var (
	alwaysProtected = strings.Fields(`agent/safety/* agent/contracts/* agent/state/* skills/* .agent/* .github/*
		.gitea/* .forgejo/* .gitlab/* CODEOWNERS AGENTS.md CLAUDE.md /ooda.json`)
	ciPatterns = strings.Fields(`.github/workflows/* .github/actions/* action.yml action.yaml
		.gitea/workflows/* .gitea/actions/* .forgejo/workflows/* .forgejo/actions/* .crow .crow.y*ml .tangled/workflows/*
		*.gitlab-ci.y*ml .gitlab-ci* .gitlab/ci/* .gitlab/**/*.y*ml .circleci/* .buildkite/* .ci/* .travis.yml
		Jenkinsfile* azure-pipelines*.yml azure-pipelines*.yaml .azure-pipelines/* bitbucket-pipelines.yml .drone.*
		.woodpecker* appveyor.yml .appveyor.yml .cirrus.* .semaphore/* .teamcity/* .tekton/* .builds/* .build.yml
		cloudbuild.yaml cloudbuild.yml buildspec.yml codemagic.yaml bitrise.yml`)
)

// TouchesCI reports whether pushing a change would run instructions of its own
// on a CI system.
func TouchesCI(files []diff.File) bool {
	return touches(files, func(file string) bool { return coveredBy(ciPatterns, file) })
}

func touches(files []diff.File, matches func(string) bool) bool {
	return slices.ContainsFunc(files, func(f diff.File) bool { return slices.ContainsFunc(f.Names(), matches) })
}

func protectedPatterns(configFile string, safety config.Safety) []string {
	patterns := slices.Concat(alwaysProtected, ciPatterns, safety.ProtectedPaths)
	if path.Base(configFile) != "ooda.json" {
		patterns = append(patterns, "/config.json")
	}
	return patterns
}

func isProtected(patterns []string, haltFile, file string) bool {
	if coveredBy(patterns, file) {
		return true
	}
	// The repository's root is not known here, so an absolute halt path is
	// compared by its end.
	halt, file := strings.ToLower(path.Clean(haltFile)), strings.ToLower(file)
	for ; haltFile != "" && file != "." && file != "/"; file = path.Dir(file) {
		if halt == file || path.IsAbs(halt) && strings.HasSuffix(halt, "/"+file) {
			return true
		}
	}
	return false
}

// coveredBy matches as .gitignore does, in any letter case: a pattern with no
// inner slash applies at any depth, and one that matches a folder covers all in
// it. A pattern that is malformed covers everything.
func coveredBy(patterns []string, file string) bool {
	file = strings.ToLower(path.Clean(file))
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimSuffix(strings.ToLower(pattern), "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		if !doublestar.ValidatePattern(pattern) {
			return true
		}
		// A file or link that takes the folder's own place counts too.
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file) ||
			pattern == file+"/*"
	})
}
