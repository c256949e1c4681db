package sandbox

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// An environment is built from nothing: what is not named here does not get in.
type environment map[string]string

const homeFolder = "home"

// cacheFolders places each tool's cache below the project's. Others follow HOME.
var cacheFolders = map[string]string{
	"HOME": homeFolder, "GOCACHE": "go-build", "GOMODCACHE": "go-mod", "GOPATH": "go", "CARGO_HOME": "cargo",
	"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "npm_config_cache": "npm", "GEM_HOME": homeFolder + "/gems",
}

// The worker's variables that commands get, unless they hold credentials.
var (
	plainVariables = []string{
		"TZ", "USER", "LOGNAME", "CC", "CXX",
		"PYENV_VERSION", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "DEVELOPER_DIR", "SDKROOT",
		"PIP_DEFAULT_TIMEOUT", "PIP_DISABLE_PIP_VERSION_CHECK", "PIP_TRUSTED_HOST", "UV_NATIVE_TLS", "UV_HTTP_TIMEOUT",
		"PIP_NO_INDEX", "UV_INDEX_STRATEGY", "UV_INSECURE_HOST", "YARN_UNSAFE_HTTP_WHITELIST", "MISE_ENV",
	}
	// These name files, which become readable.
	fileVariables = []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO",
		"CARGO_HTTP_CAINFO", "npm_config_cafile", "PIP_CERT", "PIP_FIND_LINKS", "UV_FIND_LINKS",
	}
	proxyVariables = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	}
)

var (
	// registryVariable names servers, whose ports become reachable with the network on. Only its credentials are dropped.
	registryVariable = regexp.MustCompile(`^((PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|(?i:p?npm_config_(@.+:)?registry)|` +
		`COREPACK_NPM_REGISTRY|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|CARGO_REGISTRIES_\w+_INDEX)$`)
	versionVariable = regexp.MustCompile(`^(MISE|ASDF)_\w+_VERSION$`)
)

func newEnvironment(policy Policy, tools *toolchains, user *userSettings, temp string) environment {
	env := environment{ // NO_COLOR or TERM=dumb would fail tests of colours and of key presses, which pass in CI
		"CI": "true", "GIT_TERMINAL_PROMPT": "0", "LANG": neutralLocale, "TMPDIR": temp, "PWD": policy.Dir,
	}
	maps.Copy(env, user.versionVariables(tools))
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); registryVariable.MatchString(name) {
			env.set(name, withoutCredentials(value))
		} else if versionVariable.MatchString(name) {
			env.pass(name, value)
		}
	}
	passed := slices.Concat(plainVariables, fileVariables)
	if policy.Network {
		passed = append(passed, proxyVariables...)
	}
	for _, name := range passed {
		env.pass(name, os.Getenv(name))
	}
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS"} {
		if policy.Network {
			env.set(name, user.jvmOptions(name))
		}
	}
	maps.Copy(env, tools.env)
	for name, folder := range cacheFolders {
		env[name] = filepath.Join(policy.CacheDir, folder)
	}
	installed := []string{filepath.Join(env["HOME"], ".local/bin"), filepath.Join(env["GOPATH"], "bin"), filepath.Join(env["CARGO_HOME"], "bin"), filepath.Join(env["GEM_HOME"], "bin")}
	env["PATH"] = strings.Join(slices.Concat(tools.path, installed), ":")
	env.setGo(tools, policy.Network || policy.Mode == config.SandboxOff)
	for _, pair := range policy.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	// The JVM reads neither HOME nor TMPDIR.
	env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(
		`-Duser.home="` + env["HOME"] + `" -Djava.io.tmpdir="` + env["TMPDIR"] + `" ` + env["JAVA_TOOL_OPTIONS"])
	return env
}

// setGo lets Go fill the project's module cache from the host's. With the
// network on the real proxy comes first, or "@latest" would mean the latest
// that the host happens to have.
func (e environment) setGo(tools *toolchains, online bool) {
	e["GOFLAGS"] = strings.TrimSpace(e["GOFLAGS"] + " -modcacherw") // so that the cache can be deleted
	if tools.goModules == "" {
		e.set("GOPROXY", tools.goProxy)
		return
	}
	local := (&url.URL{Scheme: "file", Path: tools.goModules}).String()
	switch proxies, direct := strings.CutSuffix(tools.goProxy, ",direct"); {
	case !online:
		e["GOPROXY"], e["GONOPROXY"] = local+",off", "none"
	case proxies == "":
	case proxies == "off" || proxies == "direct":
		e["GOPROXY"] = local + "," + proxies
	case direct:
		// Asked again, so that only its "not found" leads on to the module's own host.
		e["GOPROXY"] = proxies + "|" + local + "," + proxies + ",direct"
	default:
		e["GOPROXY"] = proxies + "|" + local
	}
}

func (e environment) set(name, value string) {
	if value != "" {
		e[name] = value
	}
}

func (e environment) pass(name, value string) {
	if !holdsCredentials(value) {
		e.set(name, value)
	}
}

// holdsCredentials reports whether a value may be an address with a password or a token.
func holdsCredentials(value string) bool {
	_, afterColon, _ := strings.Cut(value, ":")
	return strings.Contains(afterColon, "@") || strings.Contains(value, "?")
}

// splitAddresses splits a list of addresses as Go and pip write them.
func splitAddresses(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(",| \n", r) })
}

// filesNamed lists the certificates and local packages that the variables point at.
func (e environment) filesNamed() []string {
	var files []string
	for _, name := range fileVariables {
		files = slices.Concat(files, filepath.SplitList(e[name]), strings.Fields(e[name]))
	}
	return files
}

// outsidePorts lists the ports of outside hosts that the network opens: SSH,
// HTTP, HTTPS, git, and those of the configured registries and proxies.
func (e environment) outsidePorts(registries []string) []int {
	for name, value := range e {
		proxy := slices.Contains(proxyVariables, name) && !strings.EqualFold(name, "no_proxy")
		if proxy || name == "GOPROXY" || registryVariable.MatchString(name) {
			registries = append(registries, value)
		}
	}
	ports := []int{22, 80, 443, 9418}
	for _, list := range registries {
		for _, item := range splitAddresses(list) {
			if _, rest, ok := strings.Cut(item, "://"); ok { // uv writes NAME=URL
				item = rest
			}
			address, err := url.Parse("//" + item)
			if err != nil || config.IsLoopback(address.Hostname()) {
				continue
			}
			if port, err := strconv.Atoi(address.Port()); err == nil && port > 0 && port <= maxPort {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (e environment) list() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		pairs = append(pairs, name+"="+e[name])
	}
	return pairs
}
