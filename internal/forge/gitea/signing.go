package gitea

import (
	"bytes"
	"context"
	"net/http"
	"path/filepath"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/store"
)

// CommitRules implements forge.CommitRulesReader. Gitea makes the commit that lands, so a rule that demands
// signatures asks for its key, not the operator's. The error says that it is known not to sign.
func (c *Client) CommitRules(ctx context.Context) (rules forge.CommitRules, err error) {
	t, err := c.target(ctx)
	if err != nil || !t.Protected {
		return rules, err
	}
	if err := c.checkUnsigned(ctx, t); err != nil || t.EffectiveBranchProtectionName == "" { // only an admin is told the rule
		return rules, err
	}
	rule, _, err := c.api(ctx).GetBranchProtection(c.owner, c.name, t.EffectiveBranchProtectionName)
	switch {
	case hidden(err):
		return rules, nil
	case err != nil || !rule.RequireSignedCommits:
		return rules, classify(err, readBranch)
	case mergeStyle(t.repo) == sdk.MergeStyleFastForwardOnly: // our own commits land
		return forge.CommitRules{Signed: true}, nil
	}
	if has, err := c.hasSigningKey(ctx); err != nil || has {
		return rules, err
	}
	return rules, fault.Finalf("%s takes only signed commits, and Gitea has no key to sign a merge with: set SIGNING_KEY in [repository.signing] of its app.ini, or lift the rule", t.Name)
}

func (c *Client) hasSigningKey(ctx context.Context) (bool, error) {
	for _, format := range []string{"gpg", "pub"} {
		var key bytes.Buffer
		_, err := download(ctx, c.http, c.apiURL("signing-key.%s", format), &key)
		if _, none := refused(err, http.StatusNotFound); err != nil && !none {
			return false, classify(err, readRepo)
		}
		if key.Len() > 0 {
			return true, nil
		}
	}
	return false, nil
}

// unsigned is the last merge that Gitea would not sign. That is how an account which is no admin
// learns of the rule, and how any learns that Gitea keeps its key for certain merges.
type unsigned struct {
	Number       int
	Branch, Said string
}

func (c *Client) unsignedFile() string { return filepath.Join(c.options.CacheDir, "unsigned.json") }

func (c *Client) markUnsigned(p forge.Proposal, said string) (forge.MergeResult, error) {
	if err := store.WriteJSON(c.unsignedFile(), unsigned{p.Number, p.Branch, said}); err != nil {
		return forge.MergeResult{}, err
	}
	return forge.Refused.Because("The branch takes only signed commits, and Gitea will not sign the merge (" + said + "). See [repository.signing] in its app.ini."), nil
}

// checkUnsigned fails for as long as that pull request is open, so that no more are paid for.
func (c *Client) checkUnsigned(ctx context.Context, t target) error {
	last, _, _ := store.ReadJSON[unsigned](c.unsignedFile()) // the next refusal writes it again
	if last.Number == 0 {
		return nil
	}
	pr, _, err := c.api(ctx).GetPullRequest(c.owner, c.name, int64(last.Number))
	switch {
	case hidden(err):
		return nil
	case err != nil || pr.State != sdk.StateOpen || branchOf(pr) != last.Branch:
		return classify(err, readPulls)
	}
	return fault.Finalf("%s takes only signed commits, and Gitea would not sign the merge of pull request %d (%s): "+
		"mend [repository.signing] in its app.ini or lift the rule, and then merge or close that pull request", t.Name, last.Number, last.Said)
}
