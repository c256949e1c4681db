package mcp

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/secrets"
)

// spec is a server's settings with their references resolved.
type spec struct {
	name    string
	argv    []string
	env     []string
	dir     string
	url     string
	secrets []string // the credentials behind references
}

var reference = regexp.MustCompile(`^\$(?:(\w+)|\{(\w+)\})$`)

func resolve(name string, c config.MCPServer, getenv func(string) string) (spec, error) {
	switch {
	case (c.Command == "") == (c.URL == ""):
		return spec{}, fault.Finalf("mcp_servers.%s needs either command or url", name)
	case c.URL != "" && !onLoopback(c.URL):
		return spec{}, fault.Finalf("mcp_servers.%s.url must be http or https on localhost, 127.0.0.1 or [::1]", name)
	case c.URL != "":
		return spec{name: name, url: c.URL}, nil
	}
	s := spec{name: name, argv: append([]string{c.Command}, c.Args...)}
	// Launchers such as npx find their interpreter through PATH. A later entry replaces this one.
	s.env = []string{"PATH=" + getenv("PATH")}
	for _, key := range slices.Sorted(maps.Keys(c.Env)) {
		value := c.Env[key]
		if m := reference.FindStringSubmatch(value); m != nil {
			variable := m[1] + m[2]
			if value = getenv(variable); value == "" {
				return spec{}, fault.Finalf("mcp_servers.%s.env.%s needs $%s, which is not set; export it for the worker", name, key, variable)
			}
			s.secrets = append(s.secrets, secrets.ServerCredentials(key, variable, value)...)
		}
		s.env = append(s.env, key+"="+value)
	}
	return s, nil
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && config.IsLoopback(u.Hostname())
}

// scrub removes the credentials that we gave the server from what it says.
func (s spec) scrub(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, secrets.Mask)
	}
	return text
}
