package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/secrets"
)

func TestPagesReachTheModelWholeBesideTheLongestBrief(t *testing.T) {
	f := newFixture(t, map[string]string{"f": strings.Repeat("\ttotal += price(\"item\")\n", 5000)})
	for _, calls := range []int{1, 3} {
		reads := llmtest.Say("")
		for range calls {
			reads = reads.And(fileRead, args{"file_path": "f"})
		}
		server := llmtest.New(t, reads)
		cfg := server.LLM()
		client, err := llm.Connect(cfg, secrets.New(nil))
		require.NoError(t, err)
		talk := llm.Open(t.TempDir(), nil)
		require.NoError(t, talk.Begin(strings.Repeat("rule ", 300), strings.Repeat("evidence ", 100_000), Definitions()))
		_, err = talk.Ask(t.Context(), client, 1, 100*units.Dollar)
		require.NoError(t, err)
		var pages []string
		for i := range calls {
			f.Room = Room(cfg, len(strings.Join(pages, "")), calls-i)
			pages = append(pages, f.run(fileRead, args{"file_path": "f"}))
			require.NoError(t, talk.SaveResult(1, i, llm.Result{Text: pages[i]}))
		}
		_, err = talk.Ask(t.Context(), client, 2, 100*units.Dollar)
		require.NoError(t, err)
		heard := server.Requests()[1].Messages
		for i, page := range pages {
			assert.True(t, page == heard[len(heard)-calls+i].Text, "page %d of %d", i+1, calls)
		}
	}
}
