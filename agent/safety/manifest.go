package safety

import (
	"path"
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

// manifestNames are patterns for a lower-case base name.
var manifestNames = strings.Fields(`
	go.mod go.sum go.work go.work.sum go.env gopkg.toml gopkg.lock
	pyproject.toml setup.py setup.cfg pipfile pipfile.lock poetry.lock poetry.toml pdm.lock pdm.toml
	uv.lock uv.toml pylock.toml pylock.*.toml pip.conf pip.ini .pypirc .pydistutils.cfg
	*requirements*.txt *requirements*.in constraints*.txt environment.yml environment.yaml
	conda-lock.yml .condarc pixi.toml pixi.lock .python-version
	package.json package.yaml package-lock.json npm-shrinkwrap.json .npmrc yarn.lock .yarnrc .yarnrc.yml
	pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs bun.lock bun.lockb bunfig.toml
	deno.json deno.jsonc deno.lock bower.json binding.gyp
	cargo.toml cargo.lock rust-toolchain rust-toolchain.toml
	gemfile gemfile.lock *.gemspec composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock
	pom.xml *.gradle *.gradle.kts gradle.lockfile gradle-wrapper.properties libs.versions.toml build.sbt
	*.csproj *.fsproj packages.config packages.lock.json nuget.config directory.packages.props
	package.swift package.resolved podfile podfile.lock conanfile.txt conanfile.py vcpkg.json
	flake.nix flake.lock .tool-versions .gitmodules`)

// manifestTails are patterns for a folder and the base name in it.
var manifestTails = strings.Fields(`
	requirements/*.txt requirements/*.in .cargo/config .cargo/config.toml .bundle/config vendor/modules.txt`)

// IsManifest reports whether the file at a path, at any depth, decides which
// dependencies are installed or from where: a manifest, a lockfile or a package
// manager's configuration.
func IsManifest(file string) bool {
	file = strings.ToLower(file)
	base := path.Base(file)
	tail := path.Base(path.Dir(file)) + "/" + base
	return diff.MatchesAny(manifestNames, base) || diff.MatchesAny(manifestTails, tail) ||
		strings.Contains("/"+file, "/.yarn/")
}

// TouchesManifest reports whether a change may alter the installed dependencies.
func TouchesManifest(files []diff.File) bool { return touches(files, IsManifest) }
