package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config/schema"
)

const (
	useRules     = "write [[permissions.rules]] in its place"
	removeServer = "to turn a server off, remove it"
)

var settingsSchema = schema.Schema{
	Formats: formats,
	Guarded: []string{"permissions"},
	Unused:  []string{"api", "ui", "features"},
	Refused: map[string]string{
		"permissions.allowed_tools":    useRules,
		"permissions.disallowed_tools": useRules,
		"permissions.ask":              useRules,
		"permissions.deny":             useRules,
		"permissions.mode":             "the key is default_mode",
		"rules":                        useRules,
		"hooks":                        useRules,
		"security":                     useRules,
		"sandbox":                      "the sandbox is set in the JSON config",
		"mcp_servers.*.enabled":        removeServer,
		"mcp_servers.*.disabled":       removeServer,
	},
}

// SettingsFile is where a project's folder holds its settings.
const SettingsFile = ".agent/settings.toml"

// SettingsPath returns the settings file of the project in dir.
func SettingsPath(dir string) string { return filepath.Join(dir, SettingsFile) }

// ParseSettings is Parse for the settings. With no content, every mutation asks.
func ParseSettings(dir string, data []byte) (settings Settings, notices []string, err error) {
	path := SettingsPath(dir)
	text, err := decode(path, data)
	if err != nil {
		return Settings{}, nil, err
	}
	root, fault := schema.ParseTOML(text)
	if fault != nil {
		return Settings{}, nil, located(path, *fault)
	}
	v := &validator{file: path, root: root}
	settings = defaultSettings()
	unused := v.bind(settingsSchema, &settings)
	if len(v.faults) == 0 { // a key that was refused would look absent to the checks
		checkRules(v, settings.Permissions.Rules)
		for _, name := range slices.Sorted(maps.Keys(settings.MCPServers)) {
			checkServer(v, "mcp_servers."+name, settings.MCPServers[name])
		}
	}
	if err := v.err(); err != nil {
		return Settings{}, nil, err
	}
	if len(unused) > 0 {
		v.notice("", "has keys of agent-code that are unused here: "+strings.Join(unused, ", "))
	}
	return settings, v.notices, nil
}

// checkRules makes sure that a rule is as wide as its tool only on purpose.
func checkRules(v *validator, rules []Rule) {
	for i, stated := range v.root.Find("permissions.rules").Children {
		key := fmt.Sprintf("permissions.rules[%d]", i)
		if rules[i].Pattern == "" && len(stated.Children) > 2 { // more than tool and action
			v.fault(key, `has an empty pattern, or another key in its place: write pattern = "*" to match every call`)
		}
		if !knownTool(rules[i].Tool) {
			v.notice(key+".tool", "matches nothing: the tools are "+strings.Join(tools, ", ")+" and mcp__<server>__<tool>")
		}
	}
}

var credentialName = regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|APIKEY|_KEY)$`)

// checkServer also brings the server's references to the form $NAME.
func checkServer(v *validator, key string, server MCPServer) {
	if (server.Command == "") == (server.URL == "") {
		v.fault(key, "needs either a command or a url")
	}
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		ref, err := reference(server.Env[name])
		if err == nil {
			server.Env[name] = ref
		} else if server.Env[name] != "" && credentialName.MatchString(name) {
			v.fault(key+".env."+name, err.Error())
		}
	}
}
