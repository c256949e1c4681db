package llm_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func loadLLM(t *testing.T, text string) config.LLM {
	t.Helper()
	cfg, notices, err := config.Parse(config.Folder{}, config.FileName, []byte(text))
	require.NoError(t, err, text)
	assert.Empty(t, notices)
	return cfg.LLM
}

func TestTheManualsConfigsWork(t *testing.T) {
	manual, err := os.ReadFile("../../docs/models.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```json(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.NoError(t, second(connect(loadLLM(t, example[1]), "")))
	}
}

func TestTheStandInsConfigLoads(t *testing.T) {
	server := llmtest.New(t)
	assert.Equal(t, server.LLM(), loadLLM(t, `{"llm":`+server.Config()+`}`))
}
