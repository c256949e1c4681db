package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
)

func TestLimitsToRaise(t *testing.T) {
	const tests, lock, setup, search = "test_timeout_seconds", "safety.lock_timeout_minutes", "setup_timeout_seconds", "search.max_minutes"
	for name, c := range map[string]struct {
		setup, suite time.Duration
		quick        string
		to           map[string]int
		hard         []string
	}{
		"a fast suite":         {suite: 20 * time.Second, to: map[string]int{}},
		"close to the timeout": {suite: 4 * time.Minute, to: map[string]int{tests: 480, lock: 60, search: 80}},
		"twelve minutes":       {suite: 12 * time.Minute, to: map[string]int{tests: 1440, lock: 150, search: 240}, hard: []string{tests}},
		"with a quick command": {suite: 12 * time.Minute, quick: "make q", to: map[string]int{tests: 1440, lock: 110, search: 240}, hard: []string{tests}},
		"a slow setup":         {setup: 40 * time.Minute, to: map[string]int{setup: 4800, lock: 210}, hard: []string{setup, lock}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config.Default()
			cfg.TestCommandQuick = c.quick
			to, hard := map[string]int{}, []string(nil)
			for _, raise := range engine.LimitsToRaise(cfg, c.setup, c.suite) {
				if to[raise.Key] = raise.To; raise.Hard {
					hard = append(hard, raise.Key)
				}
			}
			assert.Equal(t, c.to, to)
			assert.Equal(t, c.hard, hard)

			cfg.TestTimeout += config.Seconds(to[tests])
			cfg.SetupTimeout += config.Seconds(to[setup])
			cfg.Safety.LockTimeout = max(cfg.Safety.LockTimeout, config.Minutes(to[lock]))
			cfg.Search.MaxMinutes += config.Minutes(to[search])
			assert.Empty(t, engine.LimitsToRaise(cfg, c.setup, c.suite), "the advice is enough")
		})
	}
}
