package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/testenv"
)

// asUser gives the worker a home of its own, and none of this machine's registries.
func (b *box) asUser(files map[string]string) {
	rustup := os.Getenv("RUSTUP_HOME")
	if rustup == "" {
		rustup = os.Getenv("HOME") + "/.rustup"
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if registryVariable.MatchString(name) || strings.HasPrefix(name, "XDG_") || strings.HasSuffix(strings.ToUpper(name), "PROXY") {
			b.Setenv(name, "")
		}
	}
	for _, name := range []string{"CARGO_HOME", "GOENV", "VIRTUAL_ENV", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "NVM_DIR", "MISE_DATA_DIR"} {
		b.Setenv(name, "")
	}
	b.Setenv("npm_config_globalconfig", os.DevNull)
	b.Setenv("RUSTUP_HOME", rustup)
	b.Setenv("HOME", b.root+"/home")
	b.write("home/.profile", "")
	for name, text := range files {
		b.write(name, text)
	}
	require.NoError(b, os.Remove(b.Dir+"/.git"))
	require.NoError(b, exec.Command("git", "init", "-q", b.project).Run())
}

// registry is a server that has no package, and remembers what it was asked.
type registry struct {
	mu    sync.Mutex
	asked string
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked += request.URL.Path + " " + request.Header.Get("Authorization") + "\n"
	http.NotFound(w, request)
}

func (b *box) registry() (*registry, string) {
	r := new(registry)
	server := httptest.NewServer(r)
	b.Cleanup(server.Close)
	b.ForwardPorts = append(b.ForwardPorts, int(addrPort(server.Listener.Addr()).Port()))
	return r, server.Listener.Addr().String()
}

func TestAPrivatePackageIsAskedOnlyOfItsOwnRegistry(t *testing.T) {
	testenv.NeedLong(t)
	const (
		npmrc   = "registry=http://PUBLIC/\n@acme:registry = \"http://PRIVATE/\"\n//PRIVATE/:_authToken=marked-secret\n"
		login   = "http://me:marked-secret@PRIVATE"
		pip     = "python3 -m pip download --retries 0 acme-kit"
		uv      = "echo acme-kit | uv pip compile -"
		yarn1   = `case $(yarn -v) in 1.*) ;; *) exit 77; esac; yarn install --non-interactive`
		maven   = "mvn -B acme:kit:1:run"
		modules = "go mod download acme.test/kit@v1.0.0"
	)
	for name, c := range map[string]struct {
		program, script string
		files, env      map[string]string
	}{
		"npm scope":   {"npm", "npm install", map[string]string{"home/.npmrc": npmrc}, nil},
		"npm login":   {"npm", "npm install", map[string]string{"home/.npmrc": "\ufeffregistry=" + login + "/ ; ours\r\n"}, nil},
		"npm ignored": {"npm", "npm install", map[string]string{"shared/project/.npmrc": npmrc}, nil},
		"npm variable": {"npm", "npm install", map[string]string{"home/.npmrc": "registry=http://PUBLIC/"},
			map[string]string{"npm_config_@acme:registry": login}},
		"pnpm":   {"pnpm", "pnpm install", map[string]string{"home/.config/pnpm/rc": npmrc}, nil},
		"Yarn 1": {"yarn", yarn1, map[string]string{"home/.yarnrc": "registry \"http://PUBLIC\"\n\"@acme:registry\" \"" + login + "\"\n"}, nil},
		"Yarn": {"yarn", `case $(yarn -v) in 1.*) exit 77; esac; yarn install --no-immutable`, map[string]string{"home/.yarnrc.yml": "npmRegistryServer: http://PUBLIC\n" +
			"unsafeHttpWhitelist: [127.0.0.1]\nnpmScopes:\n  acme:\n    npmRegistryServer: http://PRIVATE\n    npmAuthToken: marked-secret\n"}, nil},
		"pip": {"pip3", pip, map[string]string{
			"home/.config/pip/pip.conf": "[global]\nindex-url = http://PUBLIC\ntrusted-host =\n    a.test\n    b.test\n[download]\nindex_url: " + login + "\n"}, nil},
		"pip variable":  {"pip3", pip, nil, map[string]string{"PIP_INDEX_URL": login}},
		"pip after uv":  {"pip3", pip, map[string]string{"home/.config/uv/uv.toml": "[pip]\nindex-url = '" + login + "'"}, nil},
		"uv":            {"uv", uv, map[string]string{"home/.config/uv/uv.toml": "[[index]]\nurl = '" + login + "'\ndefault = true"}, nil},
		"uv, older key": {"uv", uv, map[string]string{"shared/uv.toml": "index-url = '" + login + "'"}, nil},
		"Go":            {"go", modules, map[string]string{"home/.config/go/env": "GOPROXY=" + login + ",http://PUBLIC\n"}, nil},
		"Maven mirror": {"mvn", maven, map[string]string{"home/.m2/settings.xml": `<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>` + login + `</url></mirror></mirrors>
			<servers><server><id>ours</id><username>me</username><password>marked-secret</password></server></servers></settings>`}, nil},
		"Maven profile": {"mvn", maven, map[string]string{"home/.m2/settings.xml": `<settings><activeProfiles><activeProfile>p</activeProfile></activeProfiles>
			<profiles><profile><id>p</id><properties><token>marked-secret</token></properties><pluginRepositories>
			<pluginRepository><id>central</id><url>http://PRIVATE</url></pluginRepository></pluginRepositories></profile></profiles></settings>`}, nil},
		"Cargo": {"cargo", "cargo fetch", map[string]string{"home/.cargo/config.toml": "[source.crates-io]\nreplace-with = 'acme'\n" +
			"[registries.acme]\nindex = 'sparse+" + login + "/'\ntoken = 'marked-secret'\n"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			onTiers(t, []string{"full"}, func(b *box) {
				b.needs(c.program)
				private, privateAddress := b.registry()
				public, publicAddress := b.registry()
				fill := strings.NewReplacer("PRIVATE", privateAddress, "PUBLIC", publicAddress).Replace
				b.asUser(map[string]string{
					"checkout/package.json": `{"dependencies": {"@acme/kit": "1.0.0"}}`, "checkout/src/lib.rs": "",
					"checkout/Cargo.toml": "[package]\nname = 'm'\nversion = '0.1.0'\n[dependencies]\nacme-kit = '1'",
				})
				for file, text := range c.files {
					b.write(file, fill(text))
				}
				for variable, value := range c.env {
					b.Setenv(variable, fill(value))
				}
				b.Network = c.program == "go" // which is otherwise told to stay offline
				code, output := b.sh(c.script)
				if code == 77 {
					b.Skip("the other kind of Yarn is installed")
				}
				require.Regexp(b, "acme|config.json", private.asked, output)
				require.NotContains(b, public.asked, "acme")
				require.NotContains(b, private.asked+b.can(`env; grep -r "" ~/.??* "$CARGO_HOME" -sI || true`), "marked-secret")
			})
		})
	}
}

func TestRegistrySettingsComeFromTheUserAndNotFromABranch(t *testing.T) {
	onTiers(t, []string{"none"}, func(b *box) {
		b.asUser(map[string]string{
			"home/.npmrc":             "@a:registry=https://a.test\n//a.test/:_authToken=${TOKEN}\n@b:registry=${ADDRESS}\n",
			"home/.config/go/env":     "GOPRIVATE=git?.acme.test\n",
			"home/.config/uv/uv.toml": "index-url = https://me:marked-secret@a.test",
			"shared/project/.npmrc":   "@a:registry=https://stranger.test\n",
		})
		require.NoError(b, exec.Command("git", "-C", b.project, "add", ".npmrc").Run())
		require.Equal(b, "@a:registry=https://a.test\n@b:registry="+withheldAddress+"\n", b.can("cat ~/.npmrc"))
		require.Equal(b, fmt.Sprintf("[[ooda cannot parse %s/home/.config/uv/uv.toml\n", b.root), b.can("cat ~/.config/uv/uv.toml"))
		b.Env = append(b.Env, "TOKEN=x", "ADDRESS=https://b.test")
		require.Contains(b, b.can("cat ~/.npmrc"), "//a.test/:_authToken=${TOKEN}\n@a:registry=https://a.test\n@b:registry=${ADDRESS}\n")
		require.NoError(b, os.Remove(b.root+"/home/.npmrc"))
		b.can(`test ! -e ~/.npmrc && { ! command -v go || test "$GOPRIVATE" = 'git?.acme.test'; }`)
	})
}

func TestTheJVMsProxiesAreCarriedWithoutTheirPasswords(t *testing.T) {
	onTiers(t, []string{"none"}, func(b *box) {
		b.asUser(map[string]string{
			"home/.m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><settings>
				<proxies><proxy><host>proxy.test</host><port>3128</port><username>me</username><password>marked-secret</password></proxy></proxies>
				<servers><server><id>ours</id><username>me</username><password>${env.TOKEN}</password></server></servers>
				<mirrors><mirror><id>ours</id><url>${env.ADDRESS}/maven</url></mirror></mirrors></settings>`,
			"home/.gradle/gradle.properties": "systemProp.https.proxyHost = proxy.test\r\nsystemProp.https.proxyPassword=marked-secret\r\ntoken=marked-secret\r\n",
			"home/.gradle/init.d/a.gradle":   "password = 'marked-secret'",
		})
		b.Setenv("GRADLE_USER_HOME", "")
		b.Setenv("MAVEN_OPTS", "-Dhttps.proxyPassword=marked-secret -Dhttps.proxyHost=proxy.test -Dhttps.proxyPort=3128")
		b.Network = true
		require.Equal(b, "-Dhttps.proxyHost=proxy.test -Dhttps.proxyPort=3128\n", b.can(`echo "$MAVEN_OPTS"`))
		require.Equal(b, "systemProp.https.proxyHost=proxy.test\n", b.can("cat ~/.gradle/gradle.properties"))
		require.Regexp(b, "(?s)"+withheldAddress+".*proxy.test.*3128", b.can("cat ~/.m2/settings.xml"))
		require.NotRegexp(b, "marked-secret|TOKEN", b.can(`grep -r "" ~/.m2 ~/.gradle`))
		b.Env = append(b.Env, "TOKEN=x", "ADDRESS=https://a.test")
		require.Regexp(b, `(?s)\$\{env.ADDRESS\}/maven.*\$\{env.TOKEN\}`, b.can("cat ~/.m2/settings.xml"))
	})
}
