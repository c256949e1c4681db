package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var everyStrength = []string{"full", "Landlock 9", "none"}

func TestCommandsRunAsInCI(t *testing.T) {
	for name, value := range map[string]string{"LANG": "de_DE.UTF-8", "LANGUAGE": "de", "LC_ALL": "de_DE.UTF-8", "CI": "", "FORCE_COLOR": "1"} {
		t.Setenv(name, value)
	}
	onTiers(t, everyStrength, func(b *box) {
		require.Equal(b, "true C.UTF-8 \n", b.can(`test -t 0 || test -t 1 || echo "$CI $LANG $(printenv TERM)$NO_COLOR$LANGUAGE$LC_ALL$FORCE_COLOR"`))
	})
}

func TestATestScriptThatWatchesOutsideCIEnds(t *testing.T) {
	onTiers(t, []string{"full"}, func(b *box) {
		b.needs("npm")
		b.write("checkout/package.json", `{"scripts": {"test": "node runner.js"}}`)
		b.write("checkout/runner.js", `process.env.CI ? console.log("ran once") : setTimeout(() => console.log("watched"), 9000)`)
		require.Contains(b, b.can("npm test --silent"), "ran once")
	})
}

func TestACommandCommitsInAScratchRepository(t *testing.T) {
	onTiers(t, everyStrength, func(b *box) {
		require.Equal(b, "Own\nooda\n", b.can(`set -e; cd "$(mktemp -d)"; git init -q . 2>/dev/null; git commit -q --allow-empty -m a
			git config user.name Own; git commit -q --allow-empty -m b; git log --format=%an`))
		b.can("git -C ~ config --global from.setup yes")
		require.Equal(b, "yes\n", b.can("git -C ~ config --global from.setup"))
	})
}

func TestTheJVMFindsAWritableHome(t *testing.T) {
	onTiers(t, []string{"Landlock 9"}, func(b *box) {
		b.needs("java")
		b.Env = append(b.Env, "JAVA_TOOL_OPTIONS=-Dgiven=yes")
		settings := b.can("java -XshowSettings:properties -version")
		require.Contains(b, settings, "user.home = "+b.CacheDir+"/home\n")
		require.Contains(b, settings, "given = yes")
	})
}

func TestAnEditableInstallLeadsToTheCheckout(t *testing.T) {
	onTiers(t, everyStrength, func(b *box) {
		b.needs("python3")
		venv := b.project + "/.venv"
		if output, err := exec.Command("python3", "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
			b.Skipf("this Python makes no virtual environment: %s", output)
		}
		sites, _ := filepath.Glob(venv + "/lib/*/site-packages")
		site := strings.TrimPrefix(sites[0], b.root)
		b.asUser(map[string]string{
			"shared/project/src/shop.py": "state = 'mended'", "checkout/src/shop.py": "state = 'broken'", "shared/project/src/unsent.py": "",
			"shared/project/flat/till.py": "state = 'mended'", "checkout/flat/till.py": "state = 'broken'",
			site + "/__editable__.shop.pth":       b.project + "/src\n",
			site + "/__editable__.till.pth":       "import __editable___till_finder\n",
			site + "/__editable___till_finder.py": "import sys; sys.path.append('" + b.project + "/flat')",
			site + "/dependency.py":               "",
			"shared/project/.venv/bin/runner":     "#!/bin/sh\n'''exec' '" + venv + "/bin/python' \"$0\"\n' '''\nimport dependency, shop, till; print(shop.state, till.state)",
		})
		b.Setenv("VIRTUAL_ENV", venv)
		b.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
		require.Equal(b, "broken broken\nbroken\n", b.can(`PYTHONPATH=. runner && python -I -c 'import shop; print(shop.state)'`))
		b.cannot(`python -c 'import unsent'`)
	})
}

// tool is a program that prints its version.
func tool(version string) string { return "#!/bin/sh\necho " + version + "\n" }

func TestMiseGivesTheVersionsOfTheProjectsFolder(t *testing.T) {
	onTiers(t, everyStrength, func(b *box) {
		b.needs("mise")
		const data = "home/.local/share/mise"
		b.asUser(map[string]string{
			"home/.config/mise/config.toml":             "[tools]\npython = '3.50.0'\n[env]\nTOKEN = 'marked-secret'\n",
			data + "/installs/python/3.50.0/bin/python": tool("3.50$TOKEN"), data + "/installs/python/3.51.0/bin/python": tool("3.51"),
			"home/elsewhere/3.52.0/bin/python": tool("3.52"), data + "/shims/.keep": "",
		})
		require.NoError(b, os.Symlink(b.root+"/home/elsewhere/3.52.0", b.root+"/"+data+"/installs/python/3.52.0")) // as "mise sync" does
		mise, _ := exec.LookPath("mise")
		require.NoError(b, os.Symlink(mise, b.root+"/"+data+"/shims/python"))
		path := os.Getenv("PATH")
		b.Setenv("PATH", b.root+"/"+data+"/shims:"+path)
		python := func() string { return b.can("python 2>log || cat log") }
		require.Equal(b, "3.50\n", python())
		b.write("shared/project/mise.local.toml", "[tools]\npython = {version = '3.51.0'}\n")
		require.Equal(b, "3.51\n", python())
		b.write("checkout/mise.toml", "[tools]\npython = '3.52.0'\n[env]\nA = 'needs trust'\n")
		require.Equal(b, "3.52\n", python())
		b.Setenv("PATH", b.root+"/"+data+"/installs/python/3.50.0/bin:"+path) // as "mise activate" leaves it in another folder
		require.Equal(b, "3.52\n", python())
	})
}

func TestOtherManagersGiveTheVersionsOfTheProjectsFolder(t *testing.T) {
	onTiers(t, []string{"full"}, func(b *box) {
		b.asUser(map[string]string{
			"home/.pyenv/shims/.keep": "", "shared/.python-version": "3.50\n3.49\n",
			"home/.asdf/shims/.keep": "", "home/.tool-versions": "ruby 1\nerlang 2\n", "shared/project/.tool-versions": "ruby 3 # ours\n",
			"home/.rustup/settings.toml":              "[overrides]\n'" + b.root + "/shared' = 'nightly'\n",
			"home/.nvm/versions/node/v8.1.0/bin/node": tool("8.1"), "home/.nvm/versions/node/v8.10.0/bin/node": tool("8.10"),
			"home/.nvm/versions/node/v8.9.0/bin/node": tool("8.9"), "home/.nvm/alias/lts/old": "v8.1.0\n", "shared/.nvmrc": "8\n",
		})
		b.Setenv("RUSTUP_HOME", "")
		b.Setenv("PATH", b.root+"/home/.pyenv/shims:"+b.root+"/home/.asdf/shims:/usr/bin:/bin")
		const versions = `echo "$PYENV_VERSION,$RUSTUP_TOOLCHAIN"; node; cat ~/.tool-versions`
		require.Equal(b, "3.50:3.49,nightly\n8.10\nerlang 2\nruby 3\n", b.can(versions))
		b.can(`echo 3.51 >.python-version; echo beta >rust-toolchain; echo lts/old >.nvmrc`)
		require.Equal(b, ",\n8.1\nerlang 2\nruby 3\n", b.can(versions), "the checkout's own files win")
	})
}
