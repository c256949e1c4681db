package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAConfigForOODALoopAutoMergesOnlyIfItSaysSo(t *testing.T) {
	for text, want := range map[string]bool{
		`{"schema_version": "1.2.0"}`:                                         false,
		`{"domains": {"backlog": {"state_file": "backlog.json"}}}`:            false,
		`{"progressive_complexity": {"levels": {"3": {"auto_merge": true}}}}`: false,
		`{"season_modes": {"enabled": false}}`:                                false,
		`{"confidence": {"min": 0.1}}`:                                        false,
		`{"schema_version": "1.2.0", "safety": {"enable_auto_merge": null}}`:  false,
		`{"schema_version": "1.2.0", "safety": {"enable_auto_merge": true}}`:  true,
		`{"__doc__": "ours", "progressive_complexity": {"current_level": 3}}`: true,
	} {
		cfg, _, err := Parse(shop, FallbackName, []byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, cfg.Safety.EnableAutoMerge, text)
	}

	_, notices, err := Parse(shop, FileName, []byte(`{"schema_version": "1.2.0", "progressive_complexity": {"current_level": 3}}`))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(notices, "\n"), "keeps auto-merge off")
}
