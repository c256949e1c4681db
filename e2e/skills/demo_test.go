package skills_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, gittest.Files{"README.md": ""})
	assert.Equal(t, 2, p.Try("demo", ".").Code, "it writes into no folder that is in use")

	dir := filepath.Join(t.TempDir(), "the shop")
	p.Env = append(p.Env, "TEMPORAL_ADDRESS=unix://"+filepath.Join(t.TempDir(), "nobody"))
	printed := p.Ooda("demo", dir)
	assert.Regexp(t, `(?s)Main +green.*prices.html answers 404.*merged.*Main +green.*2 of 2 endpoints are healthy.*Culprit: \w+ "Tidy the discount" by The developer.*Merge “Revert`, printed)
	assert.NotContains(t, printed, "The default branch is unknown")
	assert.Regexp(t, `in your browser.*\n  Console .* up\n$`, printed)
	repo := gittest.At(t, dir)
	assert.Contains(t, repo.Git("show", "HEAD:site/prices.html"), "Tea: 3.50")
	assert.Contains(t, repo.Read("cart.sh"), "-gt 10")

	answer := regexp.MustCompile(`(?m)^  Answer +(.*)$`).FindStringSubmatch(printed)
	require.NotNil(t, answer, printed)
	pasted := exec.Command("sh", "-c", answer[1])
	pasted.Env = p.Command().Env
	result := e2etest.Start(t, pasted).Wait()
	require.Zero(t, result.Code, result.All())
	assert.Contains(t, repo.Read("cart.sh"), "-ge 10")
	assert.Equal(t, "10", repo.Git("rev-list", "--count", "HEAD"))
	assert.Empty(t, repo.Status())
}
