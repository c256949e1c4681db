package stack

import (
	"path"
	"regexp"
	"strings"
)

const (
	cmakeLists = "CMakeLists.txt"
	cmakeBuild = "cmake-build-ooda"
)

var (
	cmakeProject = regexp.MustCompile(`(?im)^\s*project\s*\(`)
	cmakeTests   = regexp.MustCompile(`(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)`)
	// cmakeTestOption matches the switch for a project's tests, and not those for further kinds, such as FOO_FUZZ_TESTS.
	cmakeTestOption = regexp.MustCompile(`(?im)^\s*option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[a-z0-9]+_TEST(?:S|ING)?)\s`)
)

func cmakeSuites(f folder) []Suite {
	text := f.read(cmakeLists)
	_, included := f.above(func(up folder) bool { return strings.Contains(up.read(cmakeLists), path.Base(f.dir)) })
	// Beside another language's manifest, it is that language's tools that drive CMake.
	if included || !cmakeProject.MatchString(text) || f.has("pyproject.toml", "setup.py", "Cargo.toml", "package.json") {
		return nil
	}
	switch {
	case !cmakeTests.MatchString(text): // ctest finds nothing unless the top folder asks for it
		return nil
	case !f.installed("cmake"):
		return []Suite{{NotRun: "cmake is not installed"}}
	}
	configure := []string{"cmake -B " + cmakeBuild, "-DFETCHCONTENT_UPDATES_DISCONNECTED=ON"}
	for _, match := range cmakeTestOption.FindAllStringSubmatch(text, -1) {
		configure = appendNew(configure, "-D"+match[1]+"=ON")
	}
	return []Suite{{
		Tool:  "cmake",
		Setup: strings.Join(configure, " ") + " && echo '*' >" + cmakeBuild + "/.gitignore",
		Test:  "cmake --build " + cmakeBuild + " --parallel 4 && ctest --test-dir " + cmakeBuild + " --output-on-failure",
		allow: withArguments("cmake --build "+cmakeBuild, "ctest --test-dir "+cmakeBuild),
	}}
}
