// Package git drives the git program for ooda: it reads the operator's
// repository and keeps the private checkouts in which changes are made.
package git

// Remote is a repository to fetch from or push to.
type Remote struct {
	// URL is an absolute local path or a URL without credentials.
	URL string
	// Env carries credentials (GIT_CONFIG_COUNT and its keys) for the one
	// process that talks to the remote.
	Env []string
	// Secrets are scrubbed from errors and output.
	Secrets []string
}
