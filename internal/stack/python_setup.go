package stack

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const (
	makeVenv   = "python3 -m venv .venv"
	venvPython = ".venv/bin/python"
	pipInstall = venvPython + " -m pip install --quiet "
)

type pyproject struct {
	BuildSystem *struct{} `toml:"build-system"`
	Project     *struct {
		Extras map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	Groups map[string][]any `toml:"dependency-groups"` // of requirements, or tables that include another group
	Tool   struct {
		UV *struct {
			Workspace *struct{} `toml:"workspace"`
		} `toml:"uv"`
		Poetry *struct {
			Extras map[string][]string  `toml:"extras"`
			Groups map[string]*struct{} `toml:"group"`
		} `toml:"poetry"`
	} `toml:"tool"`
}

func (p pyproject) uvWorkspace() bool { return p.Tool.UV != nil && p.Tool.UV.Workspace != nil }

// setup returns the command that installs into a .venv in the project's folder, or "" if there is nothing to install.
// Only a lockfile's own tool installs exactly what it locks, and from the registries that the project names.
func (py python) setup(usesPytest bool) (tool, command string) {
	var arguments string
	switch {
	case py.has("uv.lock") || py.Tool.UV != nil && !py.has("poetry.lock"):
		tool, arguments = "uv", "sync"+option("--group", py.group())+option("--extra", py.extra())
		if py.uvWorkspace() {
			arguments += " --all-packages"
		}
	case py.has("poetry.lock") || py.Tool.Poetry != nil:
		tool, arguments = "poetry", "install --no-interaction"+option("--with", py.poetryGroup())+option("--extras", py.extra())
	case py.has("pdm.lock"):
		tool, arguments = "pdm", "sync"+option("--group", py.extra())
	case py.has("Pipfile.lock"):
		tool, arguments = "pipenv", "sync --dev"
	case py.has("Pipfile"):
		tool, arguments = "pipenv", "install --dev"
	default:
		if command = py.pipSetup(usesPytest); command == "" {
			return "", ""
		}
		return "pip", command
	}
	steps, program, install := []string{}, tool, pipInstall
	if !py.installed(tool) { // kept apart, so that its own dependencies do not mix with the project's
		steps, program = append(steps, `tool=$(mktemp -d)`, `python3 -m venv "$tool"`, `"$tool/bin/pip" install --quiet `+tool), `"$tool/bin/`+tool+`"`
	}
	if tool == "uv" {
		install = program + " pip install "
	} else {
		steps, program = append(steps, makeVenv), `VIRTUAL_ENV="$PWD/.venv" `+program
	}
	command = program + " " + arguments
	if tool == "poetry" { // an application that is no package was only a warning before Poetry 2
		command = "{ " + command + " || " + command + " --no-root; }"
	}
	steps = append(steps, command)
	if usesPytest {
		steps = append(steps, "{ test -x .venv/bin/pytest || "+install+py.pytestRequirement()+"; }")
	}
	return tool, strings.Join(steps, " && ")
}

func option(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + " " + value
}

// firstSet returns the first that exists of the usual names for what tests depend on, the narrowest first.
func firstSet(exists func(name string) bool) string {
	sets := []string{"test", "tests", "testing", "dev"}
	if at := slices.IndexFunc(sets, exists); at >= 0 {
		return sets[at]
	}
	return ""
}

// extra returns the name of the optional dependencies that tests need, if there are such.
func (py python) extra() string {
	legacy := py.read("setup.py", "setup.cfg")
	return firstSet(func(name string) bool {
		switch {
		case py.Project != nil:
			return py.Project.Extras[name] != nil
		case py.Tool.Poetry != nil:
			return py.Tool.Poetry.Extras[name] != nil
		}
		return regexp.MustCompile(`(?s)extras_require.*\W` + name + `["']?\s*[:=]`).MatchString(legacy)
	})
}

func (py python) group() string {
	return firstSet(func(name string) bool { return py.Groups[name] != nil })
}

func (py python) poetryGroup() string {
	return firstSet(func(name string) bool { return py.Tool.Poetry != nil && py.Tool.Poetry.Groups[name] != nil })
}

var (
	requirementsFile = regexp.MustCompile(`requirements.*\.txt$`)
	pytestBound      = regexp.MustCompile(`(?m)(?:^|["'])[ \t]*pytest *((?:[<>=!~]=|[<>]) *[\w.*]+(?: *, *(?:[<>=!~]=|[<>]) *[\w.*]+)*)`)
)

// pytestRequirement keeps a bound that the project states in a file or a set that is not installed.
func (py python) pytestRequirement() string {
	files := slices.Concat(pythonManifests, py.find(requirementsFile.MatchString, pythonPackages...), []string{"tox.ini"})
	if match := pytestBound.FindStringSubmatch(py.read(files...)); match != nil {
		return plain.ShellQuote("pytest" + strings.ReplaceAll(match[1], " ", ""))
	}
	return "pytest"
}

func (py python) pipSetup(usesPytest bool) string {
	steps, wanted := []string{makeVenv}, py.requirements()
	if group := py.group(); group != "" {
		steps = append(steps, pipInstall+"'pip>=25.1'") // the first to know groups
		wanted = append(wanted, "--group "+group)
	}
	if len(wanted) == 0 && !usesPytest {
		return ""
	}
	install := pipInstall
	if py.has("constraints.txt") {
		install += "-c constraints.txt "
	}
	if len(wanted) > 0 {
		steps = append(steps, install+strings.Join(wanted, " "))
	}
	if usesPytest {
		steps = append(steps, "{ test -x .venv/bin/pytest || "+install+py.pytestRequirement()+"; }")
	}
	return strings.Join(steps, " && ")
}

func (py python) requirements() (wanted []string) {
	if py.has("setup.py") || py.BuildSystem != nil || py.Project != nil {
		target := "."
		if extra := py.extra(); extra != "" {
			target = ".[" + extra + "]"
		}
		wanted = append(wanted, "-e "+plain.ShellQuote(target))
	}
	files := []string{"requirements.txt", "tests/requirements.txt"}
	forms := func(set string) []string {
		return []string{"requirements-" + set + ".txt", "requirements_" + set + ".txt", set + "-requirements.txt", "requirements/" + set + ".txt"}
	}
	if set := firstSet(func(name string) bool { return py.has(forms(name)...) }); set != "" {
		files = append(files, forms(set)...)
	}
	for _, file := range files {
		if py.has(file) {
			wanted = append(wanted, "-r "+file)
		}
	}
	return wanted
}
