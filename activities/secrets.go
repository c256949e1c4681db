package activities

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/workspace"
)

// checkPassedCredentials tells the vault which of the credentials that commands are given
// are on the default branch, and so are no secrets.
func (s *stepEnv) checkPassedCredentials(ctx context.Context, project workspace.Options) error {
	if !s.vault.HoldsPassed() {
		return nil
	}
	head, err := s.defaultHead(ctx)
	if err != nil {
		return err
	}
	return s.vault.CheckPassed(head, func(value string) (bool, error) {
		space, err := workspace.Open(ctx, project, slotGit)
		if err != nil {
			return false, err
		}
		defer func() { _ = space.Close() }()
		if err := space.Fetch(ctx, project.Remote, head); err != nil {
			return false, err
		}
		return space.Contains(ctx, head, value)
	})
}

// trackSecrets has the vault find the secrets in a commit's files, before a model can read them.
func (co checkout) trackSecrets(ctx context.Context, commit string) error {
	vault := co.env.vault
	if vault.Tracked(commit) {
		return nil
	}
	err := co.EachText(ctx, commit, vault.Tracked, func(f git.TextFile) { vault.Track(f.ID, f.Path, f.Text) })
	if err == nil {
		vault.Track(commit, "", "")
	}
	return err
}

const maxGitleaksBytes = 1 << 20

// scanSecrets finds the secrets that a diff adds. Only its base has a say in which are allowed.
func (co checkout) scanSecrets(ctx context.Context, base string, files []diff.File) (secrets.Findings, error) {
	rules, err := co.ReadFile(ctx, base, ".gitleaks.toml", maxGitleaksBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return secrets.Findings{}, err
	}
	return co.env.vault.Scan(files, secrets.Base{Gitleaks: rules, Contains: func(text string) (bool, error) { return co.Contains(ctx, base, text) }})
}

const maskAdvice = "a mask stands for a secret that you are not shown. The real value is still in the file and must stay: " +
	"change the other lines with FileEdit, with no mask in old_string or new_string, or copy and move files with Bash"

// usesMask reports whether a call passes a mask on, unless the repository's own text has one.
func (co checkout) usesMask(ctx context.Context, base string, call llm.Call) (bool, error) {
	if !bytes.Contains(call.Arguments, []byte(secrets.Mask)) {
		return false, nil
	}
	own, err := co.Contains(ctx, base, secrets.Mask)
	return !own, err
}

// refuseMasks returns a fault.Final for a diff that writes a mask.
func (co checkout) refuseMasks(ctx context.Context, base string, files []diff.File) error {
	if file := co.env.vault.MaskedOver(files); file != "" {
		return fault.Finalf("%s would have a mask in a secret's place, and %s", file, maskAdvice)
	}
	file := secrets.MaskAdded(files)
	if file == "" {
		return nil
	}
	if own, err := co.Contains(ctx, base, secrets.Mask); own || err != nil {
		return err
	}
	return fault.Finalf("%s would hold %s, and %s", file, secrets.Mask, maskAdvice)
}
