package stack

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
)

const (
	toxHome = `"$HOME/tox"`
	// The environment is .venv, as for any other project, so that one test can be run without tox.
	toxRun = toxHome + "/bin/tox run -e py --develop -x testenv.env_dir=.venv"
)

var toxTests = regexp.MustCompile(`\b(py\.?test|unittest)\b`)

// needsTox reports whether tox.ini alone says what the tests need: variables, or packages besides pytest.
func (py python) needsTox() bool {
	file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true}, []byte(py.read("tox.ini")))
	if err != nil {
		return false
	}
	env := file.Section("testenv").KeysHash()
	elsewhere := py.extra() != "" || py.group() != "" || slices.ContainsFunc(py.requirements(), func(wanted string) bool {
		return strings.HasPrefix(wanted, "-r ") && wanted != "-r requirements.txt"
	})
	needs := strings.TrimSpace(pytestBound.ReplaceAllString(env["deps"], "") + env["setenv"] + env["set_env"])
	return !elsewhere && needs != "" && needs != "pytest" && toxTests.MatchString(env["commands"])
}

// underTox installs a tox of its own, since one that the host has may be too old for these options.
func underTox(s Suite) Suite {
	s.Tool, s.Test = "tox", toxRun+" --skip-pkg-install"
	s.Setup = "python3 -m venv " + toxHome + " && " + toxHome + "/bin/pip install --quiet 'tox>=4' && " + toxRun + " --notest"
	return s
}
