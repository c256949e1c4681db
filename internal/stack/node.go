package stack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type packageJSON struct {
	Scripts struct {
		Test string `json:"test"`
	} `json:"scripts"`
	Workspaces     json.RawMessage `json:"workspaces"`
	PackageManager string          `json:"packageManager"`
}

var (
	pinnedManager  = regexp.MustCompile(`^(npm|pnpm|yarn)@(\d+\.\d+\.\d+[\w.-]*)`)
	yarnPath       = regexp.MustCompile(`(?m)^"?yarnPath"?:`) // a Yarn that the repository holds
	nodeTestFile   = regexp.MustCompile(`(^test|[.\-_]test)\.[cm]?js$`)
	scriptTestFile = regexp.MustCompile(`[._](test|spec)\.[cm]?[jt]sx?$`)
	inTestFolder   = regexp.MustCompile(`(^|/)test/.*\.[cm]?js$`)
	testGlobal     = regexp.MustCompile(`\b(describe|it|test)\(`)
	// reachesMembers matches a test script that runs each package's, or a runner that finds tests in all folders.
	reachesMembers = regexp.MustCompile(`workspace|\bp?npm\b[^&|;]*\s(-ws|-r|--recursive)\b|--filter|\b(turbo|lerna|nx|jest|vitest)\b|node --test$`)
)

// nodeManager is a package manager's commands, each without its name.
type nodeManager struct {
	name, version     string
	install, everyone string // everyone runs the tests of each package of a workspace
}

// readPackage fails for a package.json that is there and does not parse.
func readPackage(f folder) (pkg packageJSON, ok bool) {
	err := json.Unmarshal([]byte(f.read("package.json")), &pkg)
	return pkg, err == nil || !f.has("package.json")
}

func (pkg packageJSON) hasScript() bool {
	return pkg.Scripts.Test != "" && !strings.Contains(pkg.Scripts.Test, "no test specified")
}

// members returns the globs of the workspace that has its top in a folder.
func members(f folder) []string {
	var nested struct{ Packages []string }
	pkg, _ := readPackage(f)
	if yaml.Unmarshal([]byte(f.read("pnpm-workspace.yaml")), &nested) == nil && nested.Packages != nil {
		return nested.Packages
	}
	if json.Unmarshal(pkg.Workspaces, &nested.Packages) != nil {
		_ = json.Unmarshal(pkg.Workspaces, &nested) // Yarn's form, or none
	}
	return nested.Packages
}

func nodeSuites(f folder) []Suite {
	pkg, parsed := readPackage(f)
	if top, found := f.above(func(up folder) bool { return matchesAny(members(up), up.relative(f)) }); found {
		return memberSuites(top, f)
	}
	m := managerOf(f, pkg)
	online, offline := m.launchers(f)
	s := Suite{Tool: m.name, Setup: online + " " + m.install}
	_, insideProject := f.above(func(up folder) bool {
		outer, _ := readPackage(up)
		return outer.hasScript()
	})
	switch {
	case pkg.hasScript() || !parsed: // a broken manifest must fail, not vanish
		s.Test = offline + " test"
	case len(members(f)) > 0:
		s.Test = offline + " " + m.everyone
	case insideProject || !suitsNodeTest(f):
		return nil
	default:
		s.Test = "node --test"
	}
	if !f.has("package.json") && len(members(f)) == 0 {
		s.Tool, s.Setup = "", ""
	}
	s.allow = withArguments(appendNew([]string{s.Test}, offline+" test", offline+" run test", offline+" run build",
		offline+" run lint", offline+" run format", "node --test", "npx jest", "npx vitest", "npx mocha", "npx tsc", "npx prettier")...)
	return []Suite{s}
}

// memberSuites returns what the command at the top of a workspace leaves out of one of its packages.
func memberSuites(top, member folder) []Suite {
	outer, _ := readPackage(top)
	pkg, _ := readPackage(member)
	switch {
	case outer.hasScript() && pkg.hasScript() && !reachesMembers.MatchString(outer.Scripts.Test):
		m := managerOf(top, outer)
		_, offline := m.launchers(top)
		return []Suite{{Tool: m.name, Test: offline + " test"}}
	case !outer.hasScript() && !pkg.hasScript() && len(member.find(scriptTestFile.MatchString, "package.json")) > 0:
		return []Suite{{NotRun: "its package.json has no test script"}}
	}
	return nil
}

// suitsNodeTest reports whether a folder has tests that need no other runner.
func suitsNodeTest(f folder) bool {
	files := f.find(nodeTestFile.MatchString, "package.json")
	text := f.read(files...)
	// node --test also runs every script in a folder named test.
	others := slices.DeleteFunc(f.find(func(string) bool { return true }, "package.json"), func(name string) bool { return !inTestFolder.MatchString(name) })
	return strings.Contains(text+f.read(others...), "node:test") || len(files) > 0 && f.has("package.json") && !testGlobal.MatchString(text)
}

func managerOf(f folder, pkg packageJSON) nodeManager {
	var name, version string
	if m := pinnedManager.FindStringSubmatch(pkg.PackageManager); m != nil {
		name, version = m[1], m[2]
	}
	pnpm := nodeManager{"pnpm", cmp.Or(version, "10"), "install", "--recursive --no-bail test"}
	switch {
	case name == "pnpm" || name == "" && f.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		if f.has("pnpm-lock.yaml") {
			pnpm.install += " --frozen-lockfile"
		}
		return pnpm
	case name == "yarn" || name == "" && f.has("yarn.lock"):
		if f.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.") {
			modern := nodeManager{"yarn", "", "install", "workspaces foreach --all run test"}
			if yarnPath.MatchString(f.read(".yarnrc.yml")) { // Yarn 1 hands over to it; Corepack would download it again
				modern.version = "1"
			}
			return modern
		}
		return nodeManager{"yarn", cmp.Or(version, "1"), "install --frozen-lockfile", "workspaces run test"}
	}
	npm := nodeManager{"npm", "", "install --no-package-lock --no-audit --no-fund", "test --workspaces --if-present"}
	if f.has("package-lock.json", "npm-shrinkwrap.json") {
		npm.install = "ci --no-audit --no-fund"
	}
	return npm
}

// launchers returns how to start the manager with the network and without. One
// that is not installed is fetched by npm, or for a modern Yarn by Corepack.
func (m nodeManager) launchers(f folder) (online, offline string) {
	switch {
	case m.name == "npm" || f.installed(m.name):
		return m.name, m.name
	case m.version == "":
		return "corepack " + m.name, "corepack " + m.name
	}
	release := m.name + "@" + m.version
	return "npx --yes " + release, "npx --yes --offline " + release
}
