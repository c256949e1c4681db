package stack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

type packageJSON struct {
	Scripts struct {
		Test string `json:"test"`
	} `json:"scripts"`
	Workspaces     json.RawMessage `json:"workspaces"`
	PackageManager string          `json:"packageManager"`
}

var (
	pinnedManager = regexp.MustCompile(`^(npm|pnpm|yarn)@(\d+\.\d+\.\d+[\w.-]*)`)
	nodeTestFile  = regexp.MustCompile(`(^test|[.\-_]test)\.[cm]?js$`)
)

// nodeManager is a package manager's commands, each without its name.
type nodeManager struct {
	name, version     string
	install, everyone string // everyone runs the tests of each package of a workspace
}

func nodePart(f folder) (part, bool) {
	var pkg packageJSON
	if json.Unmarshal([]byte(f.read("package.json")), &pkg) != nil {
		return part{}, false
	}
	m := managerOf(f, pkg)
	online, offline := m.launchers(f)
	p := part{name: "node (" + m.name + ")", setup: online + " " + m.install, tested: true}
	p.covers = len(pkg.Workspaces) > 0 || strings.Contains(f.read("pnpm-workspace.yaml"), "packages:")
	switch {
	case pkg.Scripts.Test != "" && !strings.Contains(pkg.Scripts.Test, "no test specified"):
		p.test = offline + " test"
	case p.covers:
		p.test = offline + " " + m.everyone
	case len(f.find(1, nodeTestFile.MatchString, "package.json")) > 0:
		p.test = "node --test"
	default:
		return p, false
	}
	p.commands = withArguments(appendNew([]string{p.test}, offline+" test", offline+" run test", offline+" run build",
		offline+" run lint", offline+" run format", "node --test", "npx jest", "npx vitest", "npx mocha", "npx tsc", "npx prettier")...)
	return p, true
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
			return nodeManager{"yarn", "", "install", "workspaces foreach --all run test"}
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
