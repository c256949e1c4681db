package gitea

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

var (
	readRepo   = hosted.Purpose{Action: "read the repository", Needs: "the right forge.base_url and forge.repo, and a token with the scope write:repository"}
	readBranch = hosted.Purpose{Action: "read a branch", Needs: "that branch, and the scope write:repository"}
	push       = hosted.Purpose{Action: "write to a branch", Needs: "write access to the repository, and the scope write:repository"}
	readPulls  = hosted.Purpose{Action: "read pull requests", Needs: "pull requests to be enabled, and the scope write:repository"}
	writePulls = hosted.Purpose{Action: "write to a pull request", Needs: "write access to the repository, and the scope write:repository"}
	useIssues  = hosted.Purpose{Action: "use issues and comments", Needs: "the scope write:issue"}
	readPeople = hosted.Purpose{Action: "learn who may write", Needs: "the scopes write:repository, read:organization and read:user"}
	readChecks = hosted.Purpose{Action: "read checks", Needs: "that commit, and the scope write:repository"}
)

var service = hosted.Service{Name: "Gitea", RefusalOf: func(err error) (hosted.Refusal, bool) {
	if e, ok := errors.AsType[*refusalError](err); ok {
		return e.Refusal, true
	}
	return hosted.Refusal{}, false
}}

var classify, refused, hidden = service.Classify, service.Refused, service.Hidden

var errNotGitea = fault.Finalf("the server's answer is not Gitea's: check forge.base_url")

// refusalError is a reply with an error's status.
type refusalError struct{ hosted.Refusal }

func (e *refusalError) Error() string { return e.Message }

// failing turns such replies into errors. The SDK's own lack the status, and it drops why a merge was refused.
type failing struct{ next http.RoundTripper }

func (t failing) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if err := checkReply(resp); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func checkReply(resp *http.Response) error {
	if resp.StatusCode < http.StatusBadRequest {
		return nil
	}
	var body struct{ Message string }
	_ = json.NewDecoder(resp.Body).Decode(&body) // a proxy's page has none
	return &refusalError{hosted.NewRefusal(resp.StatusCode, resp, body.Message)}
}
