package testguard

import (
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

var (
	// checkerFiles configure a linter, a type checker or a formatter.
	checkerFiles = strings.Fields(`.golangci.* staticcheck.conf revive.toml ruff.toml .ruff.toml mypy.ini .mypy.ini .flake8 .pylintrc pylintrc
		pyrightconfig.json .isort.cfg ty.toml .pre-commit-config.yaml .eslintrc* eslint.config.* .eslintignore .prettierrc* prettier.config.*
		.prettierignore biome.json* .oxlintrc* tsconfig*.json jsconfig.json .editorconfig clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml
		.rubocop*.yml phpstan*.neon* psalm*.xml checkstyle*.xml .clang-format .clang-tidy .shellcheckrc
		.*lint* *lint.config.* .php-cs-fixer* phpcs.xml* .standard.yml dprint.json deno.json* pyrefly.toml detekt*.yml .codespellrc *typos.toml`)
	checkerSections = map[string]func(text string) string{
		"pyproject.toml": tomlSettings("tool.ruff", "tool.mypy", "tool.black", "tool.isort", "tool.flake8", "tool.pylint", "tool.pyright", "tool.basedpyright", "tool.ty"),
		"cargo.toml":     tomlSettings("lints", "workspace.lints"),
		"setup.cfg":      func(text string) string { return strings.Join(checkerINI.FindAllString(text, -1), "") },
		"package.json": func(text string) string {
			var picked strings.Builder
			for _, key := range strings.Fields("eslintConfig eslintIgnore prettier standard stylelint xo") {
				picked.WriteString(pick([]byte(text), []string{key}) + "\n")
			}
			return picked.String()
		},
	}
	checkerINI = re(`(?m)^\[(?:flake8|mypy|isort|pycodestyle|pylint).*(?:\n(?:[^\[\n].*)?)*`)
	// silencer matches what tells a checker to pass over some code, with the rest of its line, which says how much.
	silencer = re(`(?im)(#\s*((ruff|flake8):\s*)?noqa|#\s*(type|ty):\s*ignore|#\s*(mypy|pyright):|#\s*(pylint|rubocop):\s*(disable|todo|skip)|#\s*(fmt|isort):\s*(off|skip)|` +
		`#\s*nosec|@(typing\.)?no_type_check|//\s*(nolint|lint:(file-)?ignore)|^// Code generated |lint[ -](disable|ignore)|/\*\s*(eslint|globals?)\s|` +
		`@ts-(ignore|nocheck|expect-error)|(biome|prettier)-ignore|#!?\[(cfg_attr\(.*)?(allow|expect)\(|rustfmt::skip|@Suppress|@phpstan-ignore|@psalm-suppress|` +
		`phpcs:(ignore|disable)|shellcheck disable|clang-format off).*`)
	// settingsOption matches an option that names a checker's settings.
	settingsOption = re(`\s(?:-c|-p|--(?:config|rcfile|project|settings|ignore-path|baseline)[\w-]*)[= ]["']?([^\s;&|()"']+)`)
	// heedsGitignore matches the checkers that pass over an ignored file even if git tracks it.
	heedsGitignore = re(`\b(ruff|black|prettier|biome|oxlint|deno|dprint|rg|typos)\b`)
)

// LoosensChecks says how a change to one file may get past check commands without mending anything, or returns "".
// The commands are as Expand gives them.
func LoosensChecks(f diff.File, commands []string) string {
	const settings = "Changes how the checks are run, in"
	if len(commands) == 0 {
		return ""
	}
	for _, file := range f.Names() {
		base := strings.ToLower(path.Base(file))
		section := checkerSections[base]
		if diff.MatchesAny(checkerFiles, base) || section != nil && (!f.HasText() || section(f.Before) != section(f.After)) {
			return settings
		}
	}
	// A check names the sources that it judges, so of the files that it names only a script and its settings count.
	text := strings.Join(commands, "\n")
	switch base := path.Base(f.Path); {
	case starts(text, f.OldName()), namedIn(captures(settingsOption, text), f.OldName()),
		testSettings(f.Path, nil) != nil && EditsRunner(f, text):
		return settings
	case (base == ".gitignore" || base == ".ignore") && len(f.AddedLines) > 0 && heedsGitignore.MatchString(text), addsSilencer(f):
		return "Tells a check to pass over code in"
	}
	return ""
}

// addsSilencer also holds for one that is reworded, since it may then cover more.
func addsSilencer(f diff.File) bool {
	before := map[string]int{}
	for _, line := range f.DeletedLines {
		before[strings.TrimSpace(silencer.FindString(line))]++
	}
	return slices.ContainsFunc(f.AddedLines, func(line string) bool {
		comment := strings.TrimSpace(silencer.FindString(line))
		before[comment]--
		return comment != "" && before[comment] < 0
	})
}
