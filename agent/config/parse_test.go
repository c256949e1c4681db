package config

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/units"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

var shop = Folder{Path: "shop", Name: "shop"}

func mustLoad(t *testing.T, text string) Config {
	t.Helper()
	cfg, notices, err := Parse(shop, FileName, []byte(text))
	require.NoError(t, err)
	assert.Empty(t, notices)
	return cfg
}

// nested returns the JSON that gives one dotted key a value.
func nested(key, value string) string {
	return `{"` + strings.ReplaceAll(key, ".", `": {"`) + `": ` + value + strings.Repeat("}", strings.Count(key, ".")+1)
}

func TestAbsentNullAndEmptyMeanTheDefault(t *testing.T) {
	want := Default()
	want.Project.Name = "shop"
	for _, text := range []string{
		`{}`, `{"safety": null}`, `{"safety": {"skill_allowlist": null, "enable_auto_merge": null}}`,
		`{"llm": {"base_url": "", "price": null}}`, `{"domains": {"backlog": null}}`,
		"// ours\n{\"__doc__\": 1, \"__doc__\": 2, \"domains\": {\"__doc__\": \"\",},} // end",
	} {
		assert.Equal(t, want, mustLoad(t, text), text)
	}
	cfg, _, err := Parse(shop, "", nil)
	require.NoError(t, err)
	want.TestCommand, want.SetupCommand = Auto, Auto
	assert.Equal(t, want, cfg, "with no config, the commands are detected")
}

func TestFolderNamesAreCleaned(t *testing.T) {
	for folder, want := range map[string]string{"my app (2)": "my-app-2", ".dots": "dots", "café": "café", "!!!": "project"} {
		assert.Equal(t, want, cleanName(folder))
	}
}

func TestValuesAreRead(t *testing.T) {
	cfg := mustLoad(t, `{
		"health_endpoints": ["http://a.test", {"url": "http://b.test", "method": "head", "expected_status": 204.0}],
		"deploy_workflow_inputs": {"fast": true, "n": 3},
		"domains": {"backlog": {"enabled": false}, "todo": {"primary_skill": "/find-todo", "chain": ["/dev-cycle"]}},
		"safety": {"min_cycle_interval_minutes": 0.5, "confidence_threshold": 0.57, "skill_allowlist": []},
		"skills": {"/dev-cycle": {"cost_limit_usd": 0}},
		"llm": {"api_key": "${KEY}", "price": {"input_per_mtok": 1.1, "output_per_mtok": 0, "cached_input_per_mtok": 0}},
		"notifications": {"telegram": {"chat_id": -1001234567890}}}`)

	assert.Equal(t, []Endpoint{{"http://a.test", "GET", 0}, {"http://b.test", "HEAD", 204}}, cfg.HealthEndpoints)
	assert.Equal(t, map[string]string{"fast": "true", "n": "3"}, cfg.DeployWorkflowInputs)
	assert.Equal(t, Domain{Weight: 0.3, PrimarySkill: "plan-backlog", Status: StatusActive}, cfg.Domains["backlog"])
	assert.Equal(t, Domain{Weight: 1, PrimarySkill: "find-todo", Chain: []string{"dev-cycle"}, Enabled: true, Status: StatusActive}, cfg.Domains["todo"])
	assert.Len(t, cfg.Domains, 4)
	assert.Equal(t, 30*time.Second, cfg.Safety.MinCycleInterval.Duration())
	assert.Equal(t, units.Confidence(57), cfg.Safety.ConfidenceThreshold)
	assert.Empty(t, cfg.Safety.SkillAllowlist)
	assert.Equal(t, new(units.Money), cfg.Skills["dev-cycle"].CostLimit)
	assert.Equal(t, &Price{Input: 1_100_000, CacheWrite: 1_375_000}, cfg.LLM.Price)
	assert.Equal(t, "KEY", cfg.LLM.APIKey.Name())
	assert.Equal(t, "-1001234567890", cfg.Notifications.Telegram.ChatID)

	encoded, err := json.Marshal(cfg)
	require.NoError(t, err)
	var back Config
	require.NoError(t, json.Unmarshal(encoded, &back))
	assert.Equal(t, cfg, back, "a Config crosses workflow boundaries as JSON")
}

func TestUsualVariablesGoUnaskedOnlyToTheirService(t *testing.T) {
	assert.Equal(t, []Ref{"$GITHUB_TOKEN"}, mustLoad(t, `{"forge": {"kind": "github", "repo": "a/b"}}`).Refs())
	assert.Empty(t, mustLoad(t, `{"forge": {"kind": "github", "repo": "a/b", "base_url": "http://other.test"}}`).Refs())
	assert.Equal(t, []Ref{"$OPENAI_API_KEY"}, mustLoad(t, `{"llm": {"model": "m"}}`).Refs())
	assert.Empty(t, mustLoad(t, `{"llm": {"model": "m", "base_url": "http://other.test"}}`).Refs())
}

func TestBadValuesNameKeyAndRemedy(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"progressive_complexity.current_level", `4`, "whole number from 0 to 3"},
		{"safety.max_open_prs", `1.5`, "whole number"},
		{"safety.max_open_prs", `1e999`, "whole number"},
		{"safety.enable_auto_merge", `"false"`, "true or false"},
		{"safety.lock_timeout_minutes", `0`, "from 0.001"},
		{"safety.confidence_threshold", `60`, "from 0 to 1"},
		{"safety.protected_paths", `"db/*"`, "must be a list"},
		{"safety.protected_paths", `["db\\old"]`, "with / between"},
		{"safety.protected_paths", `["db\new"]`, "with / between"},
		{"safety.protected_paths", `["my\u00a0db/*"]`, "no-break"},
		{"safety.skill_allowlist", `["../x"]`, "not a path"},
		{"safety.skill_allowlist", `[null]`, "must be text"},
		{"safety.halt_file", `"~/HALT"`, "not expanded"},
		{"safety", `[]`, "group of keys"},
		{"cost.daily_limit_usd", `-1`, "from 0"},
		{"cost.daily_limit_usd", `""`, "without quotes"},
		{"cost.daily_limit_usd", `1e-9`, "would count as 0"},
		{"llm.price", `{"input_per_mtok": 1}`, "output_per_mtok is required"},
		{"llm.max_output_tokens", `40000`, "llm.context_tokens"},
		{"sandbox.mode", `false`, "one of auto, partial, off"},
		{"sandbox.forward_ports", `[70000]`, "to 65535"},
		{"check_commands", `["go vet ./...", " "]`, "must be a command"},
		{"check_commands", `["auto"]`, "list the commands"},
		{"setup_env", `["A=b"]`, "name of an environment variable"},
		{"default_branch", `"--force"`, "name of a branch"},
		{"project.name", `"a/b"`, "no slash"},
		{"health_endpoints", `["localhost:80"]`, "http://"},
		{"health_endpoints", `[{"method": "GET"}]`, "url is required"},
		{"domains.evolve", `{"primary_skill": "x"}`, "reserved"},
		{"domains.a/b", `{"primary_skill": "x"}`, "not a path"},
		{"domains.Backlog", `{"enabled": false}`, "lower-case"},
		{"domains.tests", `{"weight": 1}`, "needs a primary_skill"},
		{"forge", `{"kind": "github"}`, "forge.repo is required"},
		{"forge", `{"kind": "gitea", "repo": "a/b", "token": "$T"}`, "forge.base_url is required"},
		{"forge", `{"kind": "gitea", "repo": "a/b", "base_url": "https://git.example.com"}`, "forge.token is required"},
		{"forge.repo", `"a/.."`, "owner/name"},
		{"forge.app", `{"id": 1}`, "needs all"},
		{"test_source", `"forge"`, "no CI"},
		{"notifications.telegram", `{"enabled": true}`, "bot_token"},

		{"safety", `{"max_open_prs": 1, "max_open_prs": 9}`, "stated twice"},
		{"skills", `{"dev-cycle": {}, "/dev-cycle": {}}`, "stated twice"},
		{"Test_Command", `"x"`, "did you mean test_command"},
		{"safety.maxOpenPrs", `1`, "did you mean safety.max_open_prs"},
		{"safetty", `{}`, "did you mean safety"},
		{"cots", `{}`, "did you mean cost"},
		{"cost.daily_limit", `1`, "did you mean cost.daily_limit_usd"},
		{"safety.auto_merge", `false`, "did you mean safety.enable_auto_merge"},
		{"safety.daily_limit_usd", `1`, "did you mean cost.daily_limit_usd"},
		{"enable_auto_merge", `false`, "did you mean safety.enable_auto_merge"},
		{"limits", `{"max_open_prs": 1}`, "did you mean safety.max_open_prs"},
		{"domains.backlog.enable", `false`, "did you mean domains.*.enabled"},
		{"skills.dev_cycle", `{"cost_limit_usd": 0.01}`, "did you mean dev-cycle"},

		{"safety.risk_rules", `[{"pattern": "db/*"}]`, "safety.protected_paths"},
		{"confidence.max", `0.5`, "cannot be lowered"},
		{"confidence.min", `0`, "cannot be lowered"},
		{"progressive_complexity.levels.0.domains", `0`, "at least 1"},
		{"progressive_complexity.levels.3.automerge", `false`, "did you mean"},
	} {
		_, _, err := Parse(shop, FallbackName, []byte("\n"+nested(c.key, c.value)))
		var fault *Error
		require.ErrorAs(t, err, &fault, "%s = %s", c.key, c.value)
		assert.Equal(t, "shop/ooda.json", fault.File)
		assert.True(t, strings.HasPrefix(fault.Key, c.key), "%s: %v", c.key, err)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestGiteaRefusesADeployThatItWouldNotRun(t *testing.T) {
	_, _, err := Parse(Folder{}, "config.json", []byte(`{"deploy_workflow": "deploy.yml",
		"forge": {"kind": "gitea", "repo": "a/b", "token": "$T", "base_url": "https://git.example.com"}}`))
	require.ErrorContains(t, err, "deploy_workflow is only for GitHub")
}

func TestEveryFaultIsReportedWithItsLine(t *testing.T) {
	_, _, err := Parse(shop, FileName, []byte("{\r\n/* a\r\nb */ \"test_command\": 1,\r\n\"cost.daily_limit_usd\": 1}"))
	assert.ErrorContains(t, err, "config.json:3: test_command must be text")
	assert.ErrorContains(t, err, "config.json:4: cost.daily_limit_usd is not a known key")
}

func TestUnknownKeyWarnsWithTheNearest(t *testing.T) {
	_, notices, err := Parse(shop, FileName, []byte(`{"test_comand": "make"}`))
	require.NoError(t, err)
	require.Len(t, notices, 1)
	assert.Contains(t, notices[0], "the nearest is test_command")
}

func TestLiteralCredentialsAreRefusedUnseen(t *testing.T) {
	const secret = "hunter2hunter2"
	for _, key := range []string{"forge.token", "forge.app.private_key", "llm.api_key", "notifications.webhook.url", "notifications.telegram.bot_token"} {
		for _, value := range []string{`"` + secret + `"`, `"$A ` + secret + `"`, `["` + secret + `"]`, secret} {
			_, _, err := Parse(shop, FileName, []byte(nested(key, value)))
			require.Error(t, err, key)
			assert.NotContains(t, err.Error(), secret)
			if value != secret {
				assert.ErrorContains(t, err, key)
			}
		}
	}
	_, _, err := Parse(shop, FileName, []byte(nested("llm.base_url", `"https://me:`+secret+`@a.test"`)))
	require.ErrorContains(t, err, "llm.base_url")
	assert.NotContains(t, err.Error(), secret)
}

func TestOODALoopKeysThatTightenAreHonoured(t *testing.T) {
	cfg, notices, err := Parse(shop, FileName, []byte(`{
		"safety": {"enable_auto_merge": true},
		"progressive_complexity": {"current_level": 3, "levels": {"3": {"domains": "all", "auto_merge": false, "implementation": false}}},
		"season_modes": {"enabled": true, "current_mode": "freeze", "modes": {"freeze": {"disabled_domains": ["backlog"]}}}}`))
	require.NoError(t, err)
	assert.False(t, cfg.Safety.EnableAutoMerge)
	assert.False(t, cfg.Implementation.Enabled)
	assert.False(t, cfg.Domains["backlog"].Active())
	assert.Len(t, notices, 2, "the operator learns why the level does less")

	loosened := mustLoad(t, `{"safety": {"enable_auto_merge": false}, "progressive_complexity": {"levels": {"3": {"auto_merge": true}}}}`)
	assert.False(t, loosened.Safety.EnableAutoMerge)
	assert.False(t, mustLoad(t, nested("safety.auto_merge_max_files", "0")).Safety.EnableAutoMerge)
}

func TestUnusedKeysAreNamedOnce(t *testing.T) {
	_, notices, err := Parse(shop, FileName, []byte(`{"leap": {"max_lines": 9}, "safety": {"risk_rules": []}, "confidence": {"max": 1},
		"domains": {"backlog": {"state_file": "a"}, "test_coverage": {"state_file": "b"}}}`))
	require.NoError(t, err)
	require.Len(t, notices, 1)
	assert.True(t, strings.HasSuffix(notices[0], "unused here: leap, domains.*.state_file, confidence.max"), notices[0])
}

func TestHaltFileSurvivesABrokenConfig(t *testing.T) {
	for text, want := range map[string]string{
		`{"safety": {"halt_file": "STOP", "max_open_prs": -1}}`:                 "STOP",
		`{"u": "http://a.test", "safety": {"halt_file": "STOP"`:                 "STOP",
		"{\"safety\": {\n // \"halt_file\": \"OLD\",\n \"halt_file\": \"STOP\"": "STOP",
		"{\"mission\": \"caf\xe9\", \"safety\": {\"halt_file\": \"STOP\"}}":     "STOP",
		`{"safety": {"halt_file": null}}`:                                       "",
	} {
		assert.Equal(t, want, HaltFile([]byte(text)), text)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"safety": {"max_open_prs": 1,}, /* c */ "health_endpoints": ["http://a.test"], "skills": {"x": {"cost_limit_usd": 1}}}`)
	f.Add("{\"safety\": { // none\n}, \"progressive_complexity\": {\"levels\": {\"3\": {\"domains\": 2}}}} // end")
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := Parse(shop, FallbackName, []byte(text)); err != nil {
			require.ErrorAs(t, err, new(*Error))
			return
		}
		edited, err := WithKey(shop, FallbackName, []byte(text), "safety.max_open_prs", 7)
		require.NoError(t, err)
		root, err := decodeJSON(FallbackName, edited)
		require.NoError(t, err, string(edited))
		require.Equal(t, "7", root.Find("safety.max_open_prs").Text, string(edited))
	})
}

func TestProjectName(t *testing.T) {
	for name, valid := range map[string]bool{
		"a b.c@d": true, strings.Repeat("é", 100): true,
		"": false, strings.Repeat("é", 101): false, ".shop": false, "a/b": false, `a\b`: false, "a\nb": false, "a\u202eb": false,
	} {
		_, err := projectName(name)
		assert.Equal(t, valid, err == nil, "%q", name)
	}
}
