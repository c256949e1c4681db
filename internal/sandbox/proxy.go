package sandbox

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// ProxyAdvice says why a command that has the network and some more variables cannot use the worker's proxy, and which key mends that. It is empty if it can.
func ProxyAdvice(rules config.Sandbox, env []string) string {
	for _, name := range proxyVariables {
		given := Policy{Env: env}.extra(name)
		value := cmp.Or(given, os.Getenv(name))
		if value == "" || strings.EqualFold(name, "no_proxy") {
			continue
		}
		var steps []string
		if given == "" && holdsCredentials(value) {
			steps = append(steps, fmt.Sprintf("%s holds a password, so it is not passed on: list it in setup_env", name))
		}
		if port := loopbackPort(value); port != 0 && rules.Mode != config.SandboxOff && !slices.Contains(rules.ForwardPorts, port) {
			steps = append(steps, fmt.Sprintf("%s is on this host's loopback, which the sandbox closes: list %d in sandbox.forward_ports", name, port))
		}
		if len(steps) > 0 {
			return strings.Join(steps, ". ")
		}
	}
	return ""
}

// loopbackPort is 0 for a proxy on another host.
func loopbackPort(proxy string) int {
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	address, err := url.Parse(withoutCredentials(proxy))
	if err != nil || !config.IsLoopback(address.Hostname()) {
		return 0
	}
	port, _ := strconv.Atoi(address.Port())
	return cmp.Or(port, map[string]int{"http": 80, "https": 443}[address.Scheme], 1080)
}
