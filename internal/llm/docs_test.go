package llm_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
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

func TestTheManualsTableOfCallsIsTrue(t *testing.T) {
	manual, err := os.ReadFile("../../docs/models.md")
	require.NoError(t, err)
	for _, price := range [][2]float64{{0.25, 2}, {1, 5}, {3, 15}, {5, 25}} {
		cfg := loadLLM(t, fmt.Sprintf(`{"llm":{"price":{"input_per_mtok":%g,"output_per_mtok":%g}}}`, price[0], price[1]))
		row := fmt.Sprintf("| $%g / $%g |", price[0], price[1])
		for _, limit := range []float64{0.10, 0.50, 2} {
			row += fmt.Sprintf(" %d |", llm.CallsFor(cfg, units.USD(limit)))
		}
		assert.True(t, strings.Contains(string(manual), row), row)
	}
}
