package updatedeps

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/internal/deps"
)

func TestWhichBotLooksAfterAnEcosystem(t *testing.T) {
	const dependabot = ".github/dependabot.yml"
	for _, c := range []struct{ file, text, bot string }{
		{"renovate.json", "{}", "Renovate"},
		{".github/renovate.json5", "{}", "Renovate"},
		{"docs/renovate.json", "{}", ""},
		{"package.json", "\uFEFF{\"renovate\": {}}", "Renovate"},
		{"package.json", `{"devDependencies": {"renovate": "1"}}`, ""},
		{dependabot, "\uFEFFupdates:\r\n  - package-ecosystem: \"gomod\"\r\n", "Dependabot"},
		{dependabot, "updates:\n  - package-ecosystem: github-actions\n", ""},
		{dependabot, "updates:\n  - package-ecosystem: gomod\n    open-pull-requests-limit: 0\n", ""},
	} {
		bots := botsSetUp([]string{c.file}, func(string) []byte { return []byte(c.text) })
		assert.Equal(t, c.bot, bots[deps.Go], "%s: %s", c.file, c.text)
	}
}
