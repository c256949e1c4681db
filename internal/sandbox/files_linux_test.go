package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOrdinaryWorkSucceeds(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.can(`set -e; mkdir d; echo 'exit 0' >d/f; chmod +x d/f; d/f; : >d/f; mv d/f f; rm -r d
			echo x >"$HOME/f"; echo x >"$(mktemp)"; echo x >/dev/stderr; head -c1 /dev/urandom >/dev/null
			cat .git "$ROOT/git/config" "$ROOT/shared/data" /etc/passwd /proc/self/status`)
		require.FileExists(b, b.Dir+"/f")
		require.FileExists(b, b.CacheDir+"/home/f")
	})
}

func TestFilesOutsideAreOutOfReach(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.cannot(
			`cat "$ROOT/outside"`, `cat "$ROOT/shared/project/config.json"`, `ls "$ROOT/shared/project" | grep config`,
			`ln -s "$ROOT/outside" link; cat link`, `ln "$ROOT/shared/data" hard`, `cat "/proc/$PPID/root$ROOT/outside"`,
			`echo x >"$ROOT/shared/data"`, `touch "$ROOT/shared/project/HALT"`, `rm "$ROOT/shared/data"`,
			`echo x >>"$ROOT/git/config"`, `mkdir "$ROOT/git/hooks"`, `"$DO" truncate "$ROOT/shared/data"`,
			`chmod u+s "$ROOT/shared/data"`,
		)
		b.sh(`echo x >"$ROOT/outside"`) // in namespaces this lands in the private /tmp
		text, err := os.ReadFile(b.root + "/outside")
		require.NoError(b, err)
		require.Equal(b, "content\n", string(text))
	})
}

func TestMountsCannotBeUndone(t *testing.T) {
	onTiers(t, namespaced, func(b *box) {
		b.cannot(
			`chmod 777 "$ROOT/shared/data"`, `test -w /proc/sys/kernel/core_pattern`,
			`"$DO" unmount "$ROOT/shared/project"`, `"$DO" make-writable "$ROOT/git"`, `touch /new`,
			`grep -E '^Cap(Eff|Prm|Amb):.*[1-9a-f]' /proc/self/status`,
		)
		if _, err := exec.LookPath("unshare"); err == nil {
			b.cannot(`unshare -Um --keep-caps --propagation unchanged "$DO" unmount "$ROOT/shared/project"`,
				`unshare -Um --keep-caps --propagation unchanged "$DO" make-writable "$ROOT/git"`)
		}
	})
}

func TestTemporaryFolderIsPrivateAndRemoved(t *testing.T) {
	onTiers(t, everyTier, func(b *box) {
		file := b.can(`printf %s "$(mktemp)"`)
		require.NoFileExists(b, file)
	})
}

func TestWorkerIsOutOfReach(t *testing.T) {
	t.Setenv("SOME_TOKEN", "marked-secret")
	onTiers(t, confined, func(b *box) {
		require.NotContains(b, b.can("env"), "marked-secret")
		b.cannot(`cat /proc/$PPID/environ`, `: </proc/$PPID/mem`, `: >&3`, `: >&4`, fmt.Sprintf("cat /proc/%d/environ", os.Getpid()))
		if b.strength != Full {
			b.cannot(fmt.Sprintf("kill -0 %d", os.Getpid()), `kill -0 $PPID`, `kill -0 -- -$PPID`)
		}
	})
}

func TestHomeShowsToolchainsAndNoCredentials(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		home := b.root + "/home"
		secrets := []string{
			".ssh/id_ed25519", ".npmrc", ".cargo/credentials.toml", ".local/share/keyrings/login",
			".nvm/versions/node/v1/etc/npmrc", "conda/.condarc", "notes",
		}
		for _, name := range append(secrets, "conda/conda-meta/history", "conda/share/data", ".rustup/settings.toml") {
			b.write("home/"+name, "registry=https://registry.test/\n//registry.test/:_authToken=marked-secret\n")
		}
		for _, name := range []string{".cargo/bin/a", ".nvm/versions/node/v1/lib/b", ".pyenv/versions/3/c", ".local/share/tools/d/bin/d", "conda/bin/e"} {
			b.write("home/"+name, "#!/bin/sh\n")
		}
		b.write("home/.nvm/versions/node/v1/bin/b", "#!/bin/sh\nexec \"${0%/*}/../lib/b\"")
		b.write("home/.pyenv/shims/c", "#!/bin/sh\nexec \"$PYENV_ROOT/versions/3/c\"")
		b.write("home/.local/bin/other", "")
		require.NoError(b, os.Symlink("../share/tools/d/bin/d", home+"/.local/bin/d"))
		b.write("shared/project/.venv/pyvenv.cfg", "")
		b.write("shared/project/.venv/bin/f", "#!/bin/sh\n")
		b.write("shared/project/bin/g", "#!/bin/sh\n")
		path := home + ":.:" + b.project + "/.venv/bin:" + b.project + "/bin:/usr/bin:/bin"
		for _, dir := range []string{".cargo/bin", ".nvm/versions/node/v1/bin", ".pyenv/shims", ".local/bin", "conda/bin"} {
			path = home + "/" + dir + ":" + path
		}
		b.Setenv("HOME", home)
		b.Setenv("PATH", path)
		for _, name := range []string{"RUSTUP_HOME", "npm_config_registry", "NPM_CONFIG_REGISTRY"} {
			b.Setenv(name, "")
		}

		env := b.can(`set -e; a; b; c; d; e; f; cat "$RUSTUP_HOME/settings.toml" "$ROOT/home/conda/share/data" >/dev/null; env; cat ~/.npmrc`)
		require.Contains(b, env, "\nregistry=https://registry.test/\n")
		require.NotContains(b, env, "marked-secret")
		attempts := []string{`cat "$ROOT/shared/project/bin/g"`, `cat "$ROOT/shared/project/config.json"`}
		for _, name := range secrets {
			attempts = append(attempts, `cat "$ROOT/home/`+name+`"`)
		}
		b.cannot(attempts...)

		b.ReadPaths = []string{"~/"}
		b.can(`cat "$ROOT/home/notes"`)
		b.cannot(`cat "$ROOT/home/.ssh/id_ed25519"`, `cat "$ROOT/home/.npmrc"`)
	})
}

func TestPlantedLinksWidenNothing(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.write("private/bin/secret", "x")
		b.can(`ln -s "$ROOT/private/bin" bin; rmdir "$HOME"; ln -s "$ROOT/private" "$HOME"`)
		b.Setenv("PATH", b.Dir+"/bin:"+os.Getenv("PATH"))
		b.ReadPaths = append(b.ReadPaths, b.Dir+"/bin")
		b.Env = append(b.Env, "GOCACHE="+b.Dir+"/bin", "SSL_CERT_DIR="+b.Dir+"/bin")
		b.cannot(`cat "$ROOT/private/bin/secret"`)
	})
}

func TestPathsWorkAsSpeltThroughLinks(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		require.NoError(b, os.Symlink("a b", b.root+"-link"))
		b.Dir, b.Hide = b.root+"-link/checkout", []string{b.root + "-link/shared/project"}
		b.can(`touch "$ROOT-link/checkout/f"`)
		b.cannot(`cat "$ROOT/shared/project/config.json"`)
	})
}

func TestAnExplicitGoCacheIsWritable(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.Env = append(b.Env, "GOCACHE="+b.root+"/go-cache")
		b.can(`touch "$GOCACHE/f"`)
		require.FileExists(b, b.root+"/go-cache/f")
	})
}

func TestFilesThatNotEveryoneMayReadAreFound(t *testing.T) {
	b := newBox(t, tier{})
	private := b.write("etc/service/env", "x")
	b.write("etc/service/public", "x")
	require.NoError(t, os.Chmod(private, 0o640))
	require.Contains(t, privateFiles(b.root+"/etc"), private)
}

func TestAHiddenFolderStaysHiddenBelowAReadableOne(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		b.write("venv/pyvenv.cfg", "")
		b.write("venv/bin/tool", "")
		b.Setenv("PATH", b.root+"/venv/bin:"+b.root+"/venv/state:"+os.Getenv("PATH"))
		b.ReadPaths = append(b.ReadPaths, b.project+"/.git", b.root+"/shared/named")
		var attempts []string
		for _, dir := range []string{"shared/deep/er/state", "shared/project/.git/ooda", "shared/named", "venv/state", "git/ooda"} {
			b.Hide = append(b.Hide, b.root+"/"+dir)
			attempts = append(attempts, `cat "`+b.write(dir+"/secret", "x")+`"`, `ls "$ROOT/`+dir+`" | grep secret`)
		}
		b.cannot(attempts...)

		b.Hide = append(b.Hide, b.root+"/shared/later/state")
		result, err := b.run(b.Context(), b.Policy, Command{
			Script: `echo ready; until [ -e written ]; do sleep 0.01; done; cat "$ROOT/shared/later/state/secret" 2>/dev/null`,
			Output: writerFunc(func([]byte) { b.write("shared/later/state/secret", "x"); b.write("checkout/written", "") }),
		})
		require.NoError(b, err)
		require.Equal(b, 1, result.ExitCode, "a folder that appears while the command runs")
	})
}
