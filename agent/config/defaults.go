package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/units"
)

// Default returns the configuration of a project with no file. Its name is
// empty: Parse takes that from the folder.
func Default() Config {
	return Config{
		TestTimeout:          300,
		TestSource:           TestsLocal,
		SetupTimeout:         900,
		OnRed:                OnRedFix,
		Search:               Search{MaxMinutes: 60},
		HealthCheckTimeout:   10,
		DeployMonitorTimeout: 600,
		DeployHealthWait:     30,
		Domains: map[string]Domain{
			"service_health": newDomain(2.0, "scan-health"),
			"test_coverage":  newDomain(0.5, "check-tests"),
			"backlog":        newDomain(0.3, "plan-backlog"),
		},
		Implementation: Implementation{Enabled: true},
		Scoring:        Scoring{HoursIfNeverRun: 168, BalanceWeight: 5},
		Confidence:     Confidence{Initial: 70, MergeBoost: 10, RejectPenalty: 20},
		Signals:        Signals{HealthAlertBonus: 5, AlertCooldown: 4, MaxConsecutiveAlertCycles: 3},
		Saturation:     Saturation{WarnThreshold: 5, BoostThreshold: 10, HaltThreshold: 15, AutoHalt: true, ImplementationBoost: 5},
		Memory:         Memory{ContrarianCheckInterval: 10},
		Updates:        Updates{MinAge: 3},
		Safety: Safety{
			ConfidenceThreshold:   60,
			MinCycleInterval:      30,
			LockTimeout:           30,
			FirstCycleObserveOnly: true,
			MaxSilentFailures:     3,
			MaxChainDepth:         3,
			SkillAllowlist:        []string{"scan-health", "check-tests", "plan-backlog", "run-deploy", "dev-cycle"},
			MaxPRsPerCycle:        1,
			MaxOpenPRs:            3,
			MaxFilesPerPR:         20,
			MaxLinesPerPR:         500,
			EnableAutoMerge:       true,
		},
		Cost:  Cost{DailyLimit: 10 * units.Dollar, WarningThresholdPct: 80},
		Forge: Forge{Kind: ForgeLocal, Poll: 60, ChecksSettle: 90, ChecksDeadline: 30},
		LLM: LLM{
			BaseURL: "https://api.openai.com/v1", API: APIChat,
			MaxOutputTokens: 4096, ContextTokens: 32768, MaxTurns: 40, Timeout: 300,
		},
		Author:        Author{Kind: AuthorBuiltin, Silence: 300},
		Sandbox:       Sandbox{Mode: SandboxAuto},
		Notifications: Notifications{Digest: DigestOff, Telegram: Telegram{BaseURL: "https://api.telegram.org"}},
		Retention:     Retention{Days: 30, MaxMB: 512},
		Console:       Console{Listen: "127.0.0.1:0"},
	}
}

func newDomain(weight float64, skill string) Domain {
	return Domain{Weight: weight, PrimarySkill: skill, Enabled: true, Status: StatusActive}
}

// Differences lists each key whose value is not its default, as "key: JSON".
func Differences(cfg Config) []string {
	stated, _ := encodeJSON(cfg, "") // a Config is plain data
	usual, _ := encodeJSON(Default(), "")
	return differences("", stated, usual)
}

func differences(key string, stated, usual json.RawMessage) (lines []string) {
	var group, usualGroup map[string]json.RawMessage
	switch {
	case bytes.Equal(stated, usual), string(stated) == "[]" && string(usual) == "null":
		return nil
	case json.Unmarshal(stated, &group) != nil || json.Unmarshal(usual, &usualGroup) != nil || usualGroup == nil:
		return []string{fmt.Sprintf("%s: %s", key[1:], stated)}
	}
	for _, name := range slices.Sorted(maps.Keys(group)) {
		lines = append(lines, differences(key+"."+name, group[name], usualGroup[name])...)
	}
	return lines
}
