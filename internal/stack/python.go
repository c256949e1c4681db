package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ooda/ooda/agent/plain"
)

var (
	pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"}
	// pythonPackages mark a project of its own even inside another.
	pythonPackages = []string{"pyproject.toml", "setup.py"}

	pythonTestFile = regexp.MustCompile(`^(test.*|.*_test)\.py$`)
	pytestFile     = regexp.MustCompile(`^(test_.*|.*_test)\.py$`)
	pytestStyle    = regexp.MustCompile(`(?m)^(import pytest|from pytest|(async )?def test|class Test\w*(\((object)?\))?:)`)
	unittestStyle  = regexp.MustCompile(`\bdef (test|load_tests)|(?m)^class \w+\(.*Test`)
)

// python is a Python project.
type python struct {
	folder
	pyproject
	declared bool
	tests    []string // the files that are named like tests
}

func pythonOf(f folder) python {
	py := python{folder: f, declared: f.has(pythonManifests...) || f.has("tests/requirements.txt")}
	_ = toml.Unmarshal([]byte(f.read("pyproject.toml")), &py.pyproject) // the installer will name the fault
	others := pythonPackages
	if !py.declared {
		others = append([]string{"go.mod", "package.json", "Cargo.toml"}, pythonManifests...)
	} else if py.uvWorkspace() {
		others = nil
	}
	py.tests = f.find(pythonTestFile.MatchString, others...)
	return py
}

func pythonSuites(f folder) []Suite {
	py := pythonOf(f)
	// With no manifest, nothing says what Python files beside another language's need.
	if !py.declared && f.has("go.mod", "package.json", "Cargo.toml") {
		return nil
	}
	if _, covered := f.above(func(up folder) bool { return up.has(pythonManifests...) && pythonOf(up).covers(f) }); covered {
		return nil
	}
	if f.dir == "tests" && !f.has(pythonPackages...) { // its requirements.txt is the top project's
		return nil
	}
	usesPytest := py.usesPytest()
	s := Suite{empty: len(py.tests) == 0 && !py.configuresPytest()}
	s.Tool, s.Setup = py.setup(usesPytest)
	tox := (s.Tool == "pip" || s.Tool == "") && !s.empty && py.needsTox()
	if tox {
		s = underTox(s)
	}
	interpreter := venvPython
	if s.Setup == "" {
		interpreter = "python3"
	}
	for _, module := range []string{"pytest", "unittest", "ruff", "black", "mypy"} {
		s.allow = append(s.allow, withArguments(interpreter+" -m "+module)...)
	}
	if s.Setup != "" {
		s.allow = append(s.allow, withArguments(".venv/bin/pytest")...)
	}
	switch {
	case tox:
	case usesPytest:
		s.Test = interpreter + " -m pytest" + py.pytestOptions()
	case f.has("manage.py") && !s.empty:
		s.Test = interpreter + " manage.py test"
	default:
		return py.unittestSuites(s, interpreter)
	}
	return []Suite{s}
}

// covers reports whether the project's own command runs the tests of a folder below it.
func (py python) covers(below folder) bool {
	return !below.has(pythonPackages...) || py.uvWorkspace() || py.usesPytest() && !strings.Contains(py.pytestConfig(), "testpaths")
}

func (py python) pytestConfig() string {
	return py.read("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
}

func (py python) configuresPytest() bool {
	return py.has("pytest.ini", "pytest.toml") || strings.Contains(py.pytestConfig(), "[tool.pytest") || strings.Contains(py.pytestConfig(), "pytest]")
}

func (py python) usesPytest() bool {
	return py.configuresPytest() || py.has("conftest.py", "tests/conftest.py") || slices.ContainsFunc(py.readEach(py.tests), pytestStyle.MatchString)
}

// pytestOptions widens pytest's search to files such as tests.py, unless the project has said what it is to find.
func (py python) pytestOptions() string {
	missed := slices.DeleteFunc(slices.Clone(py.tests), func(file string) bool { return pytestFile.MatchString(path.Base(file)) })
	if py.configuresPytest() || !strings.Contains(py.read(missed...), "def test") {
		return ""
	}
	return " -o 'python_files=test*.py *_test.py'"
}

// unittestSuites makes a suite for each search that it takes to find all tests:
// one search has one pattern, and enters only packages.
func (py python) unittestSuites(project Suite, interpreter string) (suites []Suite) {
	for i, text := range py.readEach(py.tests) {
		if !unittestStyle.MatchString(text) && !strings.Contains(text, "unittest") {
			continue
		}
		s := project
		s.Dir, s.Test = path.Dir(py.tests[i]), interpreter+" -m unittest discover"
		for s.Dir != "." && py.has(s.Dir+"/__init__.py") {
			s.Dir = path.Dir(s.Dir)
		}
		if s.Dir != "." {
			s.Test += " -s " + plain.ShellQuote(s.Dir)
		}
		if !strings.HasPrefix(path.Base(py.tests[i]), "test") {
			s.Test += " -p '*_test.py'"
		}
		if !slices.ContainsFunc(suites, func(other Suite) bool { return other.Test == s.Test }) {
			suites = append(suites, s)
		}
	}
	return suites
}
