package sandbox

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mavenConfig is the part of settings.xml that says where artifacts come from.
type mavenConfig struct {
	XMLName xml.Name `xml:"settings"`
	Mirrors []struct {
		ID      string `xml:"id"`
		Of      string `xml:"mirrorOf"`
		URL     string `xml:"url"`
		Blocked string `xml:"blocked,omitempty"`
	} `xml:"mirrors>mirror"`
	Proxies []struct {
		ID       string `xml:"id,omitempty"`
		Active   string `xml:"active,omitempty"`
		Protocol string `xml:"protocol,omitempty"`
		Host     string `xml:"host"`
		Port     string `xml:"port,omitempty"`
		Except   string `xml:"nonProxyHosts,omitempty"`
		mavenLogin
	} `xml:"proxies>proxy"`
	Servers []struct {
		ID string `xml:"id"`
		mavenLogin
	} `xml:"servers>server"`
	Profiles []struct {
		ID           string            `xml:"id"`
		ByDefault    string            `xml:"activation>activeByDefault,omitempty"`
		Repositories []mavenRepository `xml:"repositories>repository"`
		Plugins      []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	} `xml:"profiles>profile"`
	Active []string `xml:"activeProfiles>activeProfile"`
}

type mavenRepository struct {
	ID        string `xml:"id"`
	URL       string `xml:"url"`
	Releases  string `xml:"releases>enabled,omitempty"`
	Snapshots string `xml:"snapshots>enabled,omitempty"`
}

type mavenLogin struct {
	User     string `xml:"username,omitempty"`
	Password string `xml:"password,omitempty"`
}

var mavenVariable = regexp.MustCompile(`\$\{env\.(\w+)\}`)

// forCommand keeps a login only if its password is the name of a variable that the command was given.
func (l mavenLogin) forCommand(s *userSettings) mavenLogin {
	if m := mavenVariable.FindStringSubmatch(l.Password); m != nil && m[0] == strings.TrimSpace(l.Password) && s.env[m[1]] != "" {
		return l
	}
	return mavenLogin{}
}

func mavenSettings(s *userSettings) (string, error) {
	var c mavenConfig
	err := decodeEach([]string{filepath.Join(s.home, ".m2/settings.xml")}, func(text []byte) error {
		decoder := xml.NewDecoder(bytes.NewReader(text))
		decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
		return decoder.Decode(&c)
	})
	if err != nil || c.XMLName.Local == "" {
		return "", err
	}
	carry := func(address string) string {
		address = strings.ReplaceAll(strings.TrimSpace(address), "${user.home}", s.home)
		return reference.ReplaceAllString(s.carry(mavenVariable.ReplaceAllString(address, "$${$1}")), "$${env.$1}")
	}
	for i, mirror := range c.Mirrors {
		c.Mirrors[i].URL = carry(mirror.URL)
	}
	for i, proxy := range c.Proxies {
		c.Proxies[i].mavenLogin = proxy.forCommand(s)
		c.Proxies[i].Host = carry(proxy.Host)
		s.addresses = append(s.addresses, c.Proxies[i].Host+":"+cmp.Or(strings.TrimSpace(proxy.Port), "8080"))
	}
	for i, server := range c.Servers {
		c.Servers[i].mavenLogin = server.forCommand(s)
	}
	for _, profile := range c.Profiles {
		for _, repositories := range [][]mavenRepository{profile.Repositories, profile.Plugins} {
			for i := range repositories {
				repositories[i].URL = carry(repositories[i].URL)
			}
		}
	}
	c.XMLName.Space = ""
	text, err := xml.MarshalIndent(c, "", "  ")
	return string(text), err
}

// jvmRoute is the system properties that name a proxy, or the certificates to trust.
const jvmRoute = `(https?\.(?:proxyHost|proxyPort|nonProxyHosts)|javax\.net\.ssl\.trustStore(?:Type)?)`

var (
	gradleRoute = regexp.MustCompile(`(?m)^[ \t]*systemProp\.` + jvmRoute + `[ \t]*[=:][ \t]*(.*?)\s*?$`)
	optionRoute = regexp.MustCompile(`(?:^|\s)-D` + jvmRoute + `=("[^"]*"|'[^']*'|\S+)`)
)

// carryRoute notes the port or the file that such a property names.
func (s *userSettings) carryRoute(property, value string) string {
	if strings.HasSuffix(property, "Port") {
		s.addresses = append(s.addresses, "proxy:"+strings.Trim(value, `"'`))
	}
	s.paths = append(s.paths, strings.Trim(value, `"'`))
	return withoutCredentials(value)
}

// jvmOptions returns the options of one of the worker's variables that are such properties.
func (s *userSettings) jvmOptions(variable string) string {
	var options []string
	for _, match := range optionRoute.FindAllStringSubmatch(os.Getenv(variable), -1) {
		options = append(options, "-D"+match[1]+"="+s.carryRoute(match[1], match[2]))
	}
	return strings.Join(options, " ")
}

func (s *userSettings) gradleHome() string {
	return cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(s.home, ".gradle"))
}

func gradleSettings(s *userSettings) (string, error) {
	kept := map[string]string{}
	err := decodeEach([]string{filepath.Join(s.gradleHome(), "gradle.properties")}, func(text []byte) error {
		for _, match := range gradleRoute.FindAllStringSubmatch(string(text), -1) {
			kept[match[1]] = s.carryRoute(match[1], match[2])
		}
		return nil
	})
	return lines("systemProp.%s=%s\n", kept), err
}

// gradleScripts applies the user's init scripts, which is where Gradle's mirrors are set. They are
// programs, from which no credential can be taken out, so each counts only if the operator has made it readable.
func gradleScripts(s *userSettings) (text string, _ error) { //nolint:unparam // homeFiles sets the signature
	top, _ := filepath.Glob(filepath.Join(s.gradleHome(), "init.gradle*"))
	more, _ := filepath.Glob(filepath.Join(s.gradleHome(), "init.d", "*.gradle*"))
	for _, script := range slices.Concat(top, more) {
		if filepath.IsAbs(script) && (strings.HasSuffix(script, ".gradle") || strings.HasSuffix(script, ".gradle.kts")) {
			text += fmt.Sprintf("applyIfReadable('%s')\n", strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(script))
		}
	}
	if text == "" {
		return "", nil
	}
	return text + `def applyIfReadable(path) {
  try { new File(path).bytes } catch (IOException e) { logger.warn("$path is not applied: list it in sandbox.read_paths"); return }
  apply from: new File(path)
}
`, nil
}
