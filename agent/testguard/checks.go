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
		.rubocop*.yml phpstan*.neon* psalm*.xml checkstyle*.xml .clang-format .clang-tidy .shellcheckrc`)
	checkerSections = map[string]func(text string) string{
		"pyproject.toml": tomlSettings("tool.ruff", "tool.mypy", "tool.black", "tool.isort", "tool.flake8", "tool.pylint", "tool.pyright", "tool.basedpyright", "tool.ty"),
		"cargo.toml":     tomlSettings("lints", "workspace.lints"),
		"setup.cfg":      func(text string) string { return strings.Join(checkerINI.FindAllString(text, -1), "") },
		"package.json": func(text string) string {
			return pick([]byte(text), []string{"eslintConfig"}) + pick([]byte(text), []string{"eslintIgnore"}) + pick([]byte(text), []string{"prettier"})
		},
	}
	checkerINI = re(`(?m)^\[(?:flake8|mypy|isort|pycodestyle|pylint).*(?:\n(?:[^\[\n].*)?)*`)
	// silencer matches what tells a checker to pass over some code.
	silencer = re(`(?i)#\s*((ruff|flake8):\s*)?noqa|#\s*(type|pyright|ty):\s*ignore|#\s*mypy:|#\s*(pylint|rubocop):\s*(disable|todo)|#\s*(fmt|isort):\s*(off|skip)|` +
		`//\s*(nolint|lint:(file-)?ignore)|(es|ox)lint-disable|@ts-(ignore|nocheck|expect-error)|(biome|prettier)-ignore|` +
		`#!?\[(allow|expect)\(|rustfmt::skip|@SuppressWarnings|@phpstan-ignore|shellcheck disable|clang-format off`)
)

// LoosensChecks says how a change to one file may get past check commands without mending anything, or returns "".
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
	// A check names the sources that it judges, so of the files that it names only a script counts.
	script := slices.ContainsFunc(commands, func(command string) bool { return starts(command, f.OldName()) })
	if script || testSettings(f.Path, nil) != nil && EditsRunner(f, strings.Join(commands, "\n")) {
		return settings
	}
	count := func(lines []string) int { return len(silencer.FindAllString(strings.Join(lines, "\n"), -1)) }
	if count(f.AddedLines) > count(f.DeletedLines) {
		return "Tells a check to pass over code in"
	}
	return ""
}

var program = re(`(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*(?:(?:(?:ba|z)?sh|python[\d.]*|node|ruby|php|go run)\s+)?([^\s;&|()]+)`)

// starts reports whether a command runs a file, by itself or through an interpreter.
func starts(command, file string) bool {
	return slices.ContainsFunc(program.FindAllStringSubmatch(command, -1), func(m []string) bool { return namedIn(m[1:], file) })
}
