package config

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config/schema"
)

func leaves[T any]() []string {
	keys := schema.Keys(reflect.TypeFor[T]())
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return slices.ContainsFunc(keys, func(other string) bool { return strings.HasPrefix(other, key+".") })
	})
}

func tree(t *testing.T, value any) schema.Node {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	root, fault := schema.ParseJSON(string(data))
	require.Nil(t, fault)
	return root
}

func manual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	return string(page)
}

func TestManualHasEveryKeyAndItsDefault(t *testing.T) {
	defaults := tree(t, struct {
		Config
		Settings
		Domains   map[string]any `json:"domains"`
		Endpoints map[string]any `json:"health_endpoints"`
	}{Default(), defaultSettings(), map[string]any{"*": configSchema.Fresh[0]}, map[string]any{"*": configSchema.Fresh[1]}})

	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.*]+)` \\| ([^|]+) \\| [^|]+ \\|$").FindAllStringSubmatch(manual(t), -1) {
		key, stated, actual := row[1], row[2], defaults.Find(row[1])
		documented = append(documented, key)
		if strings.HasPrefix(stated, "`") {
			assert.Equal(t, tree(t, json.RawMessage(strings.Trim(stated, "`"))), rekeyed(actual), key)
			continue
		}
		assert.Contains(t, []string{"", "null", "0"}, actual.Text, "%s has a default that the manual lacks", key)
		assert.Empty(t, actual.Children, key)
	}
	assert.ElementsMatch(t, append(leaves[Config](), leaves[Settings]()...), documented)
}

func rekeyed(node schema.Node) schema.Node {
	node.Key = ""
	return node
}

func TestManualsExamplesLoad(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(json|toml)\n(.*?)```").FindAllStringSubmatch(manual(t), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		if block[1] == "json" {
			mustLoad(t, block[2])
			continue
		}
		_, notices, err := ParseSettings(".", []byte(block[2]))
		require.NoError(t, err)
		assert.Empty(t, notices)
	}
}

func TestExampleConfig(t *testing.T) {
	text := read(t, "../../config.example.json")
	assert.True(t, json.Valid([]byte(text)), "other tools need strict JSON")
	assert.Contains(t, text, `"skill_allowlist"`)
	cfg := mustLoad(t, text)
	assert.NotEmpty(t, cfg.Safety.SkillAllowlist)
	assert.Zero(t, cfg.Level())
	assert.Equal(t, []Ref{"$GITHUB_TOKEN", "$OODA_TELEGRAM_BOT_TOKEN", "$OODA_TELEGRAM_CHAT_ID", "$OODA_WEBHOOK_URL", "$OPENAI_API_KEY"}, cfg.Refs())
}
