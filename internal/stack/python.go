package stack

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const venvPython = ".venv/bin/python"

// unread stands for a value of which only the presence matters.
type unread = any

type pyproject struct {
	BuildSystem *struct{} `toml:"build-system"`
	Project     *struct {
		Extras map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	Groups map[string]unread `toml:"dependency-groups"`
	Tool   struct {
		UV *struct {
			Workspace *struct{} `toml:"workspace"`
		} `toml:"uv"`
		Poetry struct {
			Dev    map[string]unread `toml:"dev-dependencies"`
			Groups map[string]struct {
				Dependencies map[string]unread `toml:"dependencies"`
			} `toml:"group"`
		} `toml:"poetry"`
	} `toml:"tool"`
}

var (
	pythonTestFile = regexp.MustCompile(`^(test.*|.*_test)\.py$`)
	pytestStyle    = regexp.MustCompile(`(?m)^(import pytest|from pytest|(async )?def test|class Test\w*(\(\))?:)`)
	// testSets are the usual names of what tests depend on, the narrowest first.
	testSets = []string{"test", "tests", "testing", "dev"}
)

// python is a Python project.
type python struct {
	folder
	pyproject
	tests []string
}

func pythonPart(f folder) (part, bool) {
	declared := f.has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
	// With no manifest, Python files beside another language's are only its scripts.
	if !declared && (f.dir != "." || f.has("go.mod", "package.json", "Cargo.toml")) {
		return part{}, false
	}
	py := python{folder: f}
	_ = toml.Unmarshal([]byte(f.read("pyproject.toml")), &py.pyproject) // pip will name the fault
	others := []string{"pyproject.toml", "setup.py"}
	if !declared {
		others = append(others, "requirements.txt", "go.mod", "package.json", "Cargo.toml")
	} else if py.Tool.UV != nil && py.Tool.UV.Workspace != nil {
		others = nil
	}
	py.tests = f.find(50, pythonTestFile.MatchString, others...)
	usesPytest := py.usesPytest()
	if !usesPytest && !py.anyTest(regexp.MustCompile(`unittest|TestCase`)) {
		return part{}, false
	}
	p := part{name: "python (pip)", setup: py.pipSetup(usesPytest), tested: len(py.tests) > 0, covers: declared}
	if (f.has("uv.lock") || py.Tool.UV != nil) && f.installed("uv") {
		p.name, p.setup = "python (uv)", py.uvSetup(usesPytest)
	}
	interpreter := venvPython
	if p.setup == "" {
		p.name, interpreter = "python", "python3"
	}
	p.test = interpreter + " -m " + py.runner(usesPytest)
	for _, module := range []string{"pytest", "unittest", "ruff", "black", "mypy"} {
		p.commands = append(p.commands, withArguments(interpreter+" -m "+module)...)
	}
	if p.setup != "" {
		p.commands = append(p.commands, withArguments(".venv/bin/pytest")...)
	}
	return p, true
}

func (py python) anyTest(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(py.tests, func(file string) bool { return pattern.MatchString(py.read(file)) })
}

func (py python) usesPytest() bool {
	config := py.read("pyproject.toml") + py.read("setup.cfg") + py.read("tox.ini")
	return py.has("pytest.ini", "conftest.py", "tests/conftest.py") || py.anyTest(pytestStyle) ||
		strings.Contains(config, "[tool.pytest") || strings.Contains(config, "pytest]")
}

func (py python) runner(usesPytest bool) string {
	if usesPytest {
		return "pytest"
	}
	// Discovery enters only packages.
	if dir := path.Dir(py.tests[0]); dir != "." && !py.has(dir+"/__init__.py") {
		return "unittest discover -s " + quote(dir)
	} else if strings.HasPrefix(dir, "src/") {
		return "unittest discover -s src"
	}
	return "unittest discover"
}

// extra returns the name of the optional dependencies that tests need, if there are such.
func (py python) extra() string {
	legacy := py.read("setup.py") + py.read("setup.cfg")
	return firstSet(func(name string) bool {
		if py.Project != nil {
			return py.Project.Extras[name] != nil
		}
		return regexp.MustCompile(`(?s)extras_require.*\W` + name + `["']?\s*[:=]`).MatchString(legacy)
	})
}

func (py python) group() string {
	return firstSet(func(name string) bool { return py.Groups[name] != nil })
}

func firstSet(exists func(name string) bool) string {
	if at := slices.IndexFunc(testSets, exists); at >= 0 {
		return testSets[at]
	}
	return ""
}

func (py python) uvSetup(usesPytest bool) string {
	setup := "uv sync"
	if py.Tool.UV != nil && py.Tool.UV.Workspace != nil {
		setup += " --all-packages"
	}
	if group := py.group(); group != "" {
		setup += " --group " + group
	}
	if extra := py.extra(); extra != "" {
		setup += " --extra " + extra
	}
	if usesPytest && !strings.Contains(py.read("pyproject.toml"), `"pytest`) {
		setup += " && uv pip install pytest"
	}
	return setup
}

// pipSetup installs into a .venv in the checkout, or is empty if there is nothing to install.
func (py python) pipSetup(usesPytest bool) string {
	const pip = venvPython + " -m pip install --quiet "
	steps, wanted := []string{"python3 -m venv .venv"}, py.requirements()
	if group := py.group(); group != "" {
		steps = append(steps, pip+"'pip>=25.1'") // the first to know groups
		wanted = append(wanted, "--group "+group)
	}
	if usesPytest {
		wanted = appendNew(wanted, "pytest")
	}
	if len(wanted) == 0 {
		return ""
	}
	return strings.Join(append(steps, pip+strings.Join(wanted, " ")), " && ")
}

func (py python) requirements() (wanted []string) {
	if py.has("setup.py") || py.BuildSystem != nil || py.Project != nil {
		target := "."
		if extra := py.extra(); extra != "" {
			target = ".[" + extra + "]"
		}
		wanted = append(wanted, "-e "+quote(target))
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
	poetry := py.Tool.Poetry.Dev
	if set := firstSet(func(name string) bool { return py.Tool.Poetry.Groups[name].Dependencies != nil }); set != "" {
		poetry = py.Tool.Poetry.Groups[set].Dependencies
	}
	for _, name := range slices.Sorted(maps.Keys(poetry)) {
		wanted = append(wanted, quote(strings.TrimLeft(name, "-")))
	}
	return wanted
}
