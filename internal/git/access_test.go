package git_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const originPassword = "only/for this-test"

// operator is a clone whose origin asks for a password, and a home with an empty git config.
type operator struct {
	*gittest.Repo
	t          *testing.T
	home, bare *gittest.Repo
	url        string
}

func newOperator(t *testing.T) *operator {
	o := &operator{Repo: gittest.New(t, gittest.Files{"app.txt": "x\n"}), t: t, home: gittest.At(t, t.TempDir())}
	o.bare = o.Clone("--bare")
	o.url = o.bare.Serve(func(r *http.Request) int {
		if name, _, _ := r.BasicAuth(); name == originToken || r.Header.Get("Private-Token") == originToken {
			return 0
		}
		return gittest.Password("pat", originPassword)(r)
	})
	o.Git("config", "remote.origin.url", o.url)
	for name, value := range map[string]string{
		"HOME": o.home.Dir, "GIT_CONFIG_GLOBAL": o.home.Path(".gitconfig"), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0",
		"GIT_ASKPASS": "", "GIT_SSH_COMMAND": "", "SHOP_PASSWORD": originPassword,
	} {
		t.Setenv(name, value)
	}
	require.NoError(t, os.Unsetenv("GIT_SSH_COMMAND"))
	return o
}

const (
	originToken = "a-token-only-for-this-test"
	// envHelper is a credential helper that reads a variable.
	envHelper = `!f() { echo username=pat; echo "password=$SHOP_PASSWORD"; }; f`
	// overSSH stands in for ssh, and runs its command here.
	overSSH = `f() { for last; do :; done; eval "git ${last#git-}"; }; f`
)

func (o *operator) global(key, value string) {
	o.Git("config", "--file", o.home.Path(".gitconfig"), key, value)
}

func (o *operator) signedIn(user string) string {
	return strings.Replace(o.url, "://", "://"+user+"@", 1)
}

// reach reads origin and tries a push.
func (o *operator) reach(withheld ...string) (git.Remote, error) {
	remote, err := must(git.Open(o.t.Context(), o.Dir)).OriginRemote(o.t.Context(), withheld)
	if err != nil {
		return remote, err
	}
	heads, err := remote.Heads(o.t.Context(), "main")
	if err != nil {
		return remote, err
	}
	require.Equal(o.t, o.Head(), heads["main"])
	return remote, remote.TryPush(o.t.Context())
}

func TestOriginIsReachedAsTheOperatorReachesIt(t *testing.T) {
	const inURL = "pat:only%2Ffor%20this-test"
	for name, arrange := range map[string]func(*operator){
		"a helper that reads a variable": func(o *operator) { o.global("credential.helper", envHelper) },
		"a helper for this clone alone": func(o *operator) {
			o.Git("config", "--file", o.home.Path("work"), "credential.helper", envHelper)
			o.global("includeIf.gitdir:"+o.Dir+"/.path", o.home.Path("work"))
		},
		"a helper in the environment": func(o *operator) {
			o.t.Setenv("GIT_CONFIG_COUNT", "1")
			o.t.Setenv("GIT_CONFIG_KEY_0", "credential.helper")
			o.t.Setenv("GIT_CONFIG_VALUE_0", envHelper)
		},
		"the clone's own store": func(o *operator) {
			o.Write(gittest.Files{".git/passwords": o.signedIn(inURL) + "\n"})
			o.Git("config", "credential.helper", "store --file=.git/passwords")
		},
		"the clone's own header": func(o *operator) { o.Git("config", "http."+o.url+".extraHeader", "Private-Token: "+originToken) },
		"a password in the URL":  func(o *operator) { o.Git("config", "remote.origin.url", o.signedIn(inURL)) },
		"a token in the URL":     func(o *operator) { o.Git("config", "remote.origin.url", o.signedIn(originToken)) },
		"a password by insteadOf": func(o *operator) {
			o.global("url."+strings.TrimSuffix(o.signedIn(inURL), "shop.git")+".insteadOf", strings.TrimSuffix(o.url, "shop.git"))
		},
		"a short name by insteadOf": func(o *operator) {
			o.Git("config", "remote.origin.url", "work:the repo")
			o.global("url."+filepath.Dir(o.bare.Dir)+"/.insteadOf", "work:")
		},
		"a relative path": func(o *operator) { o.Git("config", "remote.origin.url", must(filepath.Rel(o.Dir, o.bare.Dir))) },
		"an SSH command and its agent": func(o *operator) {
			o.Git("config", "remote.origin.url", "git@git.example.test:"+o.bare.Dir)
			o.t.Setenv("SSH_AUTH_SOCK", "agent")
			o.global("core.sshCommand", `test "$SSH_AUTH_SOCK" = agent || exit; `+overSSH)
			o.global("ssh.variant", "simple")
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			arrange(o)
			remote, err := o.reach()
			require.NoError(t, err)
			require.NotContains(t, remote.URL+remote.PushURL, "this-test", "an address is on the command line")
		})
	}
}

func TestPushesGoWhereTheOperatorsGo(t *testing.T) {
	for _, key := range []string{"remote.origin.pushurl", "pushInsteadOf"} {
		o := newOperator(t)
		o.Git("config", "remote.origin.url", o.bare.Dir)
		if key == "pushInsteadOf" {
			o.global("url."+o.url+"."+key, o.bare.Dir)
		} else {
			o.Git("config", key, o.url)
		}
		_, err := o.reach()
		require.ErrorContains(t, err, o.url+" refused access")
		o.global("credential.helper", envHelper)
		_, err = o.reach()
		require.NoError(t, err)
	}
}

func TestAHelperDoesNotGetOurOwnKeys(t *testing.T) {
	o := newOperator(t)
	o.global("credential.helper", envHelper)
	_, err := o.reach("SHOP_PASSWORD")
	requireFinal(t, err, "refused access")
}

func TestARepositoryCannotSteerTheOperatorsCredentials(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(o *operator, program string)
		refusal string
	}{
		"a helper": {func(o *operator, program string) { o.Git("config", "credential.helper", "!"+program) }, "does not take credential.helper"},
		"a helper behind a stock one": {func(o *operator, program string) {
			o.Git("config", "credential.helper", "store --file=x; "+program)
		}, "does not take credential.helper"},
		"a store that would be written": {func(o *operator, _ string) {
			o.global("credential.helper", envHelper)
			o.Git("config", "credential.helper", "store --file="+o.home.Path("ran"))
		}, ""},
		"an SSH command": {func(o *operator, program string) {
			o.Git("config", "remote.origin.url", "git@git.example.test:"+o.bare.Dir)
			o.Git("config", "core.sshCommand", program)
			o.global("core.sshCommand", overSSH)
			o.global("ssh.variant", "simple")
		}, ""},
		"a command for an address": {func(o *operator, program string) {
			o.Git("config", "remote.origin.url", "ext::"+program)
			o.Git("config", "protocol.ext.allow", "always")
		}, "not allowed"},
		"a tracked file that its config includes": {func(o *operator, _ string) {
			o.global("credential.helper", envHelper)
			o.Write(gittest.Files{"shared.gitconfig": fmt.Sprintf("[url \"/elsewhere\"]\n\tinsteadOf = %s\n", o.url)})
			o.Git("config", "include.path", "../shared.gitconfig")
		}, ""},
		"an origin among its files": {func(o *operator, _ string) {
			o.Git("clone", "--quiet", "--bare", ".", "vendor/origin.git")
			o.Git("config", "remote.origin.url", "vendor/origin.git")
		}, "within the working tree"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			c.arrange(o, "touch "+o.home.Path("ran"))
			if _, err := o.reach(); c.refusal == "" {
				require.NoError(t, err)
			} else {
				requireFinal(t, err, c.refusal)
			}
			require.NoFileExists(t, o.home.Path("ran"))
		})
	}
}
