package config

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/units"
)

// unusedKeys belong to features of OODA-loop that we lack. None of them tightens safety.
var unusedKeys = []string{
	"schema_version", "project.locale", "project.timezone", "project.description",
	"domains.*.state_file", "domains.*.branch_prefix", "domains.*.fallback", "domains.*.description",
	"domains.*.rotation", "domains.*.quality_rubric",
	"implementation.weight", "implementation.primary_skill", "implementation.observe_loop_escape_bonus",
	"implementation.mission_alignment",
	"scoring.staleness_curve", "scoring.balance_enabled", "scoring.goal_weight", "scoring.confidence_weight",
	"scoring.implementation_formula", "scoring.rice_extensions", "scoring.mission_weight", "scoring.dry_domain_dampen",
	"scoring.monitor_dry_dampen", "scoring.off_mission_threshold", "scoring.off_mission_dampen",
	"confidence.observation_micro_adjustments", "safety.generated_file_patterns",
	"progressive_complexity.last_level_change", "progressive_complexity.levels.*.name",
	"signals.stale_after_change_hours", "signals.stale_after_change_bonus", "signals.queue_pressure_threshold",
	"signals.queue_pressure_bonus", "signals.queue_age_hours", "signals.queue_age_bonus",
	"memory.working_memory_size", "memory.episode_retention_weeks", "memory.action_queue_decay_days",
	"memory.action_queue_decay_amount", "memory.principle_similarity_threshold", "memory.principle_min_occurrences",
	"memory.reflection_recall_count", "memory.reflections_buffer_size", "memory.outcomes_buffer_size",
	"season_modes.modes.*.weight_overrides", "season_modes.modes.*.signal_bonuses", "season_modes.modes.*.description",
	"cost.max_backfill_cycles", "active_context", "output", "eval", "quality_rubric", "references", "research",
	"leap", "goal_completion_idle",
}

// partlyUsed lists the stated keys that are read only to see whether they tighten safety.
func partlyUsed(root schema.Node) []string {
	return slices.DeleteFunc([]string{"confidence.min", "confidence.max"}, func(key string) bool { return !root.Find(key).Stated() })
}

const autoMergeKey = "safety.enable_auto_merge"

// forOODALoop reports whether a config has any key that only OODA-loop defines.
func forOODALoop(root schema.Node, unused []string) bool {
	keys := []string{"progressive_complexity.levels", "season_modes", "safety.risk_rules"}
	return len(unused) > 0 || len(partlyUsed(root)) > 0 ||
		slices.ContainsFunc(keys, func(key string) bool { return root.Find(key).Stated() })
}

// StatesAutoMerge reports whether a config's content says whether to auto-merge.
func StatesAutoMerge(content []byte) bool {
	root, err := decodeJSON("", content)
	return err == nil && root.Find(autoMergeKey).Stated()
}

// fileConfig is Config with the keys of OODA-loop that can tighten safety. Its
// own fields hide those of the same name in Config.
type fileConfig struct {
	Config
	ProgressiveComplexity struct {
		ProgressiveComplexity
		Levels map[string]levelLimits `json:"levels" keys:"level"`
	} `json:"progressive_complexity"`
	Confidence struct {
		Confidence
		Min *units.Confidence `json:"min" range:"0,1"`
		Max *units.Confidence `json:"max" range:"0,1"`
	} `json:"confidence"`
	SeasonModes struct {
		Enabled     bool   `json:"enabled"`
		CurrentMode string `json:"current_mode"`
		Modes       map[string]struct {
			DisabledDomains []string `json:"disabled_domains"`
		} `json:"modes"`
	} `json:"season_modes"`
}

type levelLimits struct {
	Domains        string `json:"domains" is:"scalar"` // a count, or "all"
	Implementation *bool  `json:"implementation"`
	AutoMerge      *bool  `json:"auto_merge"`
}

// effective honours or refuses each key of OODA-loop that tightens safety.
func (f fileConfig) effective(v *validator, unused []string) Config {
	cfg := f.Config
	cfg.ProgressiveComplexity = f.ProgressiveComplexity.ProgressiveComplexity
	cfg.Confidence = f.Confidence.Confidence
	f.applySeason(&cfg)
	f.applyLevels(&cfg, v)
	// In OODA-loop this key alone turns auto-merge on: levels.3.auto_merge is only a description.
	if cfg.Safety.EnableAutoMerge && forOODALoop(v.root, unused) && !v.root.Find(autoMergeKey).Stated() {
		cfg.Safety.EnableAutoMerge = false
		if cfg.Level() == Autonomous {
			v.notice(autoMergeKey, "is not set, which in a config with keys of OODA-loop keeps auto-merge off")
		}
	}
	if least := f.Confidence.Min; least != nil && *least < units.LeastConfidence {
		v.fault("confidence.min", "cannot be lowered from 0.1: remove it, and raise confidence.reject_penalty or safety.confidence_threshold instead")
	}
	if most := f.Confidence.Max; most != nil && *most < units.Certain {
		v.fault("confidence.max", "cannot be lowered from 1: remove it, and lower confidence.merge_boost instead")
	}
	return cfg
}

const levelsKey = "progressive_complexity.levels."

func (f fileConfig) applyLevels(cfg *Config, v *validator) {
	levels := f.ProgressiveComplexity.Levels
	restrict := func(setting *bool, stated *bool, key, what string) {
		if stated == nil || *stated || !*setting {
			return
		}
		*setting = false
		if cfg.Level() == Autonomous {
			v.notice(levelsKey+"3."+key, "is false, which keeps "+what+" off")
		}
	}
	restrict(&cfg.Safety.EnableAutoMerge, levels["3"].AutoMerge, "auto_merge", "auto-merge")
	restrict(&cfg.Implementation.Enabled, levels["3"].Implementation, "implementation", "implementation")

	current := strconv.Itoa(cfg.Level())
	stated := levels[current].Domains
	if stated == "" || stated == "all" {
		return
	}
	if count, err := strconv.Atoi(stated); err != nil || count < watched(*cfg) {
		v.fault(levelsKey+current+".domains", `must be "all" or at least `+strconv.Itoa(watched(*cfg))+
			", the number that this level watches: to watch fewer, set enabled to false on the others")
	}
}

// watched returns how many domains the current level may run.
func watched(cfg Config) int {
	active := 0
	for _, domain := range cfg.Domains {
		if domain.Active() {
			active++
		}
	}
	if level := cfg.Level(); level < 2 {
		return min(active, level+1)
	}
	return active
}

func (f fileConfig) applySeason(cfg *Config) {
	if !f.SeasonModes.Enabled {
		return
	}
	for _, name := range f.SeasonModes.Modes[cmp.Or(f.SeasonModes.CurrentMode, "default")].DisabledDomains {
		if domain, known := cfg.Domains[name]; known {
			domain.Enabled = false
			cfg.Domains[name] = domain
		} else if name == "implementation" {
			cfg.Implementation.Enabled = false
		}
	}
}
