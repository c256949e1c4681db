package git

import (
	"errors"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

// lostCommit is in the error for a commit that the remote will not give.
const lostCommit = "does not have the commit"

// classifyRemoteError tells an outage from a lack of access. Git gives only words to go by.
func classifyRemoteError(remote Remote, err error) error {
	err = classifyByMessage(remote, err)
	if remote.Advice == "" {
		return err
	}
	if final, ok := errors.AsType[*fault.Final](err); ok {
		return fault.Finalf("%s. %s", remote.Advice, final.Reason)
	}
	if wait, ok := errors.AsType[*fault.Wait](err); ok {
		return fault.Waitf(wait.After, "%s. %s", wait.Reason, remote.Advice)
	}
	return err
}

func classifyByMessage(remote Remote, err error) error {
	exit, ok := errors.AsType[*exitError](err)
	switch {
	case !ok:
		return err
	case mentions(err, "error: 429", "http 429", "rate limit"):
		return fault.Waitf(time.Minute, "%s is limiting our requests: %s", remote.URL, exit.summary())
	case mentions(err, "authentication failed", "could not read username", "could not read password",
		"error: 401", "error: 403", "http 401", "http 403", "permission denied (", "host key verification failed"):
		return fault.Finalf("%s refused access: check that the credentials are valid and may read and write its contents (%s)", remote.URL, exit.summary())
	case mentions(err, "repository not found", "' not found", "does not appear to be a git repository", "dubious ownership"):
		return fault.Finalf("there is no repository at %s that we may use: check the address and the credentials (%s)", remote.URL, exit.summary())
	case mentions(err, "certificate"):
		return fault.Finalf("the certificate of %s is not trusted: set http.sslCAInfo in git's global config (%s)", remote.URL, exit.summary())
	case mentions(err, "not our ref", "unadvertised object"):
		return fault.Finalf("%s %s, as happens when history is rewritten: %s", remote.URL, lostCommit, exit.summary())
	case remote.localPath() == "" && mentions(err, "unable to access", "could not resolve", "connection", "timed out",
		"unreachable", "rpc failed", "no route to host", "early eof", "hung up", "unexpected disconnect", "error: 5"):
		return fault.Waitf(0, "cannot reach %s: %s", remote.URL, exit.summary())
	case remote.Server && mentions(err, "could not read from remote repository", "not allowed", "unable to find remote helper"): // each SSH server has its own words for no
		return fault.Finalf("%s cannot be used: check that `git fetch` and `git push` work in your clone with no prompt (%s)", remote.URL, exit.summary())
	}
	return err
}
