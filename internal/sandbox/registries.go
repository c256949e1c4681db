package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"
)

// withheldAddress stands for an address that cannot be handed on. With none, a
// tool would ask the public registry for a private package.
const withheldAddress = "https://give-this-address-in-setup-env.invalid/"

var (
	userInfo = regexp.MustCompile(`\w+://[^/\s]*@`)
	sshUser  = regexp.MustCompile(`ssh://[\w.-]+@`)
	query    = regexp.MustCompile(`\?\S*`)
	// strayPassword is one with a slash in it, or in an address with no scheme.
	strayPassword = regexp.MustCompile(`:\S*[^/\s]@`)
	reference     = regexp.MustCompile(`\$\{(\w+)[^}]*\}`)
)

// withoutCredentials takes users, passwords and queries out of a list of addresses.
func withoutCredentials(addresses string) string {
	addresses = userInfo.ReplaceAllStringFunc(addresses, func(start string) string {
		if sshUser.FindString(start) == start {
			return start
		}
		scheme, _, _ := strings.Cut(start, ":")
		return scheme + "://"
	})
	addresses = query.ReplaceAllString(addresses, "")
	if strayPassword.MatchString(sshUser.ReplaceAllString(addresses, "")) {
		return withheldAddress
	}
	return addresses
}

// carry returns a setting as the command may see it, and notes the addresses and paths in it.
func (s *userSettings) carry(value string) string {
	value = withoutCredentials(value)
	if !s.resolves(value) {
		return withheldAddress
	}
	s.addresses = append(s.addresses, value)
	for _, word := range append(strings.Fields(value), value) {
		s.paths = append(s.paths, strings.TrimPrefix(word, "file://"))
	}
	return value
}

// resolves reports whether the command has every ${VARIABLE} that a value names.
func (s *userSettings) resolves(value string) bool {
	return !slices.ContainsFunc(reference.FindAllStringSubmatch(value, -1), func(match []string) bool { return s.env[match[1]] == "" })
}

var (
	npmRoute      = regexp.MustCompile(`^((@[^:]+:)?registry|cafile)$`)
	npmCredential = regexp.MustCompile(`^//.+:(_authToken|_auth|_password|username)$`)
)

// npmSettings serves npm, pnpm, Bun and Yarn 1.
func npmSettings(s *userSettings) (string, error) {
	npmVariable := func(name string) string {
		return cmp.Or(os.Getenv("npm_config_"+name), os.Getenv("NPM_CONFIG_"+strings.ToUpper(name)))
	}
	node, _ := resolve(lookPath(filepath.SplitList(s.env["PATH"]), "node"))
	prefix := cmp.Or(npmVariable("prefix"), readSettings(filepath.Join(s.home, ".npmrc"))["prefix"], filepath.Join(node, "../.."))
	paths := []string{
		cmp.Or(npmVariable("globalconfig"), filepath.Join("/", prefix, "etc/npmrc")),
		s.config("pnpm/rc"), filepath.Join(s.home, "Library/Preferences/pnpm/rc"), s.config("pnpm/auth.ini"),
		cmp.Or(npmVariable("userconfig"), filepath.Join(s.home, ".npmrc")),
	}
	kept := map[string]string{}
	err := decodeEach(append(paths, s.untracked(".npmrc")...), func(text []byte) error {
		file, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "=", SkipUnrecognizableLines: true, IgnoreContinuation: true}, text)
		if err != nil {
			return err
		}
		for key, value := range file.Section("").KeysHash() {
			if npmRoute.MatchString(key) {
				kept[key] = s.carry(value)
			} else if npmCredential.MatchString(key) && reference.FindString(value) == value && s.resolves(value) {
				kept[key] = value // only the name of a variable that the command was given
			}
		}
		return nil
	})
	return lines("%s=%s\n", kept), err
}

func lines(format string, values map[string]string) (text string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text += fmt.Sprintf(format, key, values[key])
	}
	return text
}

var yarnRoute = regexp.MustCompile(`(?m)^"?((?:@[^:\s]+:)?registry)"?:?[ \t]+"?([^"\s]+)`)

func yarnClassicSettings(s *userSettings) (string, error) {
	kept := map[string]string{}
	paths := append([]string{s.config("yarn/config"), filepath.Join(s.home, ".yarnrc")}, s.inherited(".yarnrc")...)
	err := decodeEach(paths, func(text []byte) error {
		for _, match := range yarnRoute.FindAllStringSubmatch(string(text), -1) {
			kept[match[1]] = s.carry(match[2])
		}
		return nil
	})
	return lines("%q %q\n", kept), err
}

type yarnRegistry struct {
	Server string `yaml:"npmRegistryServer,omitempty"`
	Token  string `yaml:"npmAuthToken,omitempty"`
}

func yarnSettings(s *userSettings) (string, error) {
	var settings struct {
		Default   yarnRegistry            `yaml:",inline"`
		Scopes    map[string]yarnRegistry `yaml:"npmScopes,omitempty"`
		PlainHTTP []string                `yaml:"unsafeHttpWhitelist,omitempty"`
	}
	paths := append([]string{filepath.Join(s.home, ".yarnrc.yml")}, s.inherited(".yarnrc.yml")...)
	if err := decodeEach(paths, func(text []byte) error { return yaml.Unmarshal(text, &settings) }); err != nil {
		return "", err
	}
	carry := func(r yarnRegistry) yarnRegistry {
		if reference.FindString(r.Token) != r.Token || !s.resolves(r.Token) {
			r.Token = ""
		}
		return yarnRegistry{s.carry(r.Server), r.Token}
	}
	settings.Default = carry(settings.Default)
	for scope, registry := range settings.Scopes {
		settings.Scopes[scope] = carry(registry)
	}
	text, err := yaml.Marshal(settings)
	return strings.TrimPrefix(string(text), "{}\n"), err
}

var pipRoutes = []string{"index-url", "extra-index-url", "no-index", "find-links", "trusted-host", "cert"}

func pipSettings(s *userSettings) (string, error) {
	paths := []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", filepath.Join(s.home, ".pip/pip.conf"), s.config("pip/pip.conf"),
		filepath.Join(s.home, "Library/Application Support/pip/pip.conf"),
		filepath.Join("/", os.Getenv("VIRTUAL_ENV"), "pip.conf"), os.Getenv("PIP_CONFIG_FILE"),
	}
	sections := map[string]map[string]string{"global": {}}
	if uv, err := readUV(s); err == nil && uv.defaultIndex() != "" { // setup may use pip where the user runs "uv pip"
		sections["global"]["index-url"] = s.carry(uv.defaultIndex())
	}
	err := decodeEach(paths, func(text []byte) error {
		file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, InsensitiveKeys: true}, text)
		if err != nil {
			return err
		}
		for _, section := range file.Sections() {
			for key, value := range section.KeysHash() {
				if key = strings.ReplaceAll(strings.TrimPrefix(key, "--"), "_", "-"); !slices.Contains(pipRoutes, key) {
					continue
				}
				if sections[section.Name()] == nil {
					sections[section.Name()] = map[string]string{}
				}
				sections[section.Name()][key] = s.carry(strings.Join(strings.Fields(value), " "))
			}
		}
		return nil
	})
	var text string
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		if len(sections[name]) > 0 {
			text += "[" + name + "]\n" + lines("%s = %s\n", sections[name])
		}
	}
	return text, err
}

type (
	uvSources struct {
		IndexURL  string   `toml:"index-url,omitempty"`
		ExtraURLs []string `toml:"extra-index-url,omitempty"`
		FindLinks []string `toml:"find-links,omitempty"`
		NoIndex   bool     `toml:"no-index,omitempty"`
		Strategy  string   `toml:"index-strategy,omitempty"`
	}
	uvIndex struct {
		Name     string `toml:"name,omitempty"`
		URL      string `toml:"url"`
		Default  bool   `toml:"default,omitempty"`
		Explicit bool   `toml:"explicit,omitempty"`
		Format   string `toml:"format,omitempty"`
	}
	uvConfig struct {
		uvSources
		Insecure []string  `toml:"allow-insecure-host,omitempty"`
		Pip      uvSources `toml:"pip,omitempty"`
		Indexes  []uvIndex `toml:"index,omitempty"`
	}
)

func readUV(s *userSettings) (settings uvConfig, err error) {
	paths := slices.Concat([]string{"/etc/uv/uv.toml", s.config("uv/uv.toml")}, s.inherited("uv.toml"), []string{os.Getenv("UV_CONFIG_FILE")})
	err = decodeEach(paths, func(text []byte) error {
		outer := settings.Indexes // which uv asks after this file's
		settings.Indexes = nil
		err := toml.Unmarshal(text, &settings)
		for _, index := range outer {
			replaced := func(i uvIndex) bool { return i.Name == index.Name && i.Name != "" || i.Default && index.Default }
			if !slices.ContainsFunc(settings.Indexes, replaced) {
				settings.Indexes = append(settings.Indexes, index)
			}
		}
		return err
	})
	return settings, err
}

func (c uvConfig) defaultIndex() string {
	if i := slices.IndexFunc(c.Indexes, func(index uvIndex) bool { return index.Default }); i >= 0 {
		c.IndexURL = c.Indexes[i].URL
	}
	return cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"), c.Pip.IndexURL, c.IndexURL)
}

func uvSettings(s *userSettings) (string, error) {
	settings, err := readUV(s)
	if err != nil {
		return "", err
	}
	for _, sources := range []*uvSources{&settings.uvSources, &settings.Pip} {
		sources.IndexURL = s.carry(sources.IndexURL)
		for _, list := range [][]string{sources.ExtraURLs, sources.FindLinks} {
			for i := range list {
				list[i] = s.carry(list[i])
			}
		}
	}
	for i, index := range settings.Indexes {
		settings.Indexes[i].URL = s.carry(index.URL)
	}
	text, err := toml.Marshal(settings)
	return string(text), err
}

// cargoRoutes are the keys kept of each [source.NAME] and [registries.NAME].
var cargoRoutes = []string{"index", "replace-with", "registry", "local-registry", "directory", "git", "branch", "tag", "rev"}

func cargoSettings(s *userSettings) (string, error) {
	home := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(s.home, ".cargo"))
	paths := append([]string{filepath.Join(home, "config.toml"), filepath.Join(home, "config")}, s.inherited(".cargo/config.toml", ".cargo/config")...)
	kept := map[string]string{}
	err := decodeEach(paths, func(text []byte) error {
		var file struct{ Source, Registries map[string]map[string]any }
		err := toml.Unmarshal(text, &file)
		for kind, tables := range map[string]map[string]map[string]any{"source": file.Source, "registries": file.Registries} {
			for name, table := range tables {
				for _, key := range cargoRoutes {
					if value, ok := table[key].(string); ok {
						kept[fmt.Sprintf("%s.%q.%s", kind, name, key)] = s.carry(value)
					}
				}
			}
		}
		return err
	})
	return lines("%s = %q\n", kept), err
}
