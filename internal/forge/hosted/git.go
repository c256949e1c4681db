package hosted

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"unicode"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
)

// CheckToken refuses what no header can carry.
func CheckToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return fault.Finalf("the variable that forge.token names holds more than a token: remove spaces and line breaks")
	}
	return nil
}

// gitUser goes with a token. GitHub asks for this name, and Gitea takes any.
const gitUser = "x-access-token"

// Remote returns how git reaches an address with a token, which goes nowhere else.
func Remote(address, branch, token string) git.Remote {
	basic := base64.StdEncoding.EncodeToString([]byte(gitUser + ":" + token))
	return git.Remote{
		URL:     address,
		Branch:  branch,
		Secrets: []string{token, basic},
		Env: []string{
			"GIT_TERMINAL_PROMPT=0",
			"GIT_CONFIG_COUNT=4",
			// An empty value clears what the user's own config holds.
			"GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=",
			"GIT_CONFIG_KEY_1=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_1=",
			"GIT_CONFIG_KEY_2=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_2=Authorization: Basic " + basic,
			// Git would take the header along.
			"GIT_CONFIG_KEY_3=http.followRedirects", "GIT_CONFIG_VALUE_3=false",
		},
	}
}

// TryPush makes the first request of a push, and returns what check makes of the reply.
// The permissions that an API reports are the user's, and a token may have fewer.
func TryPush(ctx context.Context, address, token string, check func(*http.Response) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/info/refs?service=git-receive-pack", nil)
	if err != nil {
		return err
	}
	req.SetBasicAuth(gitUser, token)
	web := http.Client{Transport: SameOrigin{Origin: req.URL, Next: Bounded{http.DefaultTransport}}, Timeout: RequestTimeout}
	resp, err := web.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	return check(resp)
}
