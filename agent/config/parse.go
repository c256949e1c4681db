package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/plain"
)

var configSchema = schema.Schema{
	Formats: formats,
	Fresh:   []any{newDomain(1, ""), Endpoint{Method: "GET"}},
	Guarded: []string{
		"safety", "cost", "skills", "sandbox", "author", "progressive_complexity", "implementation", "saturation",
		"confidence", "domains.*.enabled", "domains.*.status", "llm.price", "llm.max_output_tokens", "llm.max_turns",
	},
	Unused:  unusedKeys,
	Refused: map[string]string{"safety.risk_rules": "list those paths in safety.protected_paths, and remove this key"},
}

// Folder is what a config's defaults and checks need to know of the project's folder.
type Folder struct {
	Path   string   // as errors show it
	Name   string   // its own, with links resolved
	Skills []string // the names in its skills/
}

// Parse reads the content of the config file of that name in a folder. With no name it gives the
// defaults, with detected commands. The notices are for the operator, one line each; an error holds an *Error.
func Parse(folder Folder, name string, data []byte) (cfg Config, notices []string, err error) {
	if name == "" {
		cfg, notices, err = build(folder, filepath.Join(folder.Path, FileName), schema.Node{})
		cfg.TestCommand, cfg.SetupCommand = Auto, Auto
		return cfg, notices, err
	}
	path := filepath.Join(folder.Path, name)
	root, err := decodeJSON(path, data)
	if err != nil {
		return Config{}, nil, withOwnerHint(err)
	}
	return build(folder, path, root)
}

// withOwnerHint gives the way out for an unreadable config.json that may not be ours.
func withOwnerHint(err error) error {
	fault, ok := errors.AsType[*Error](err)
	if ok && filepath.Base(fault.File) == FileName {
		fault.Problem += ". If the file belongs to your application, put {} in " + FallbackName + " beside it"
	}
	return err
}

func build(folder Folder, path string, root schema.Node) (Config, []string, error) {
	r := &review{file: path, root: root}
	file := fileConfig{Config: Default()}
	file.Project.Name = cleanName(folder.Name)
	file.Confidence.Confidence = file.Config.Confidence
	unused := r.bind(configSchema, &file)
	cfg := file.effective(r, unused)
	cfg.derive(root)
	if len(r.faults) == 0 { // a key that was refused would look absent to the checks
		cfg.checkDomains(r)
		cfg.checkSkills(r, folder.Skills)
		cfg.checkServices(r)
	}
	if err := r.err(); err != nil {
		return Config{}, nil, err
	}
	if unused = append(unused, partlyUsed(root)...); len(unused) > 0 {
		r.notice("", "has keys of OODA-loop that are unused here: "+strings.Join(unused, ", "))
	}
	return cfg, r.notices, nil
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func cleanName(name string) string {
	return cmp.Or(strings.Trim(notInName.ReplaceAllString(plain.Clip(name, 64), "-"), "-."), "project")
}

const gitHubToken Ref = "$GITHUB_TOKEN"

// GiteaToken is the reference that `ooda init` writes for Gitea.
const GiteaToken Ref = "$GITEA_TOKEN"

// derive fills in the defaults that depend on other keys.
func (c *Config) derive(root schema.Node) {
	if price := c.LLM.Price; price != nil {
		if !root.Find("llm.price.cached_input_per_mtok").Stated() {
			price.CachedInput = price.Input
		}
		if !root.Find("llm.price.cache_write_per_mtok").Stated() {
			price.CacheWrite = (price.Input*5 + 3) / 4 // the usual surcharge, rounded up
		}
	}
	// A service's usual variable goes unasked to that service alone.
	if f := &c.Forge; f.Kind == ForgeGitHub && f.Token == "" && f.BaseURL == "" && f.App == (App{}) {
		f.Token = gitHubToken
	}
	c.LLM.OutputStated = root.Find("llm.max_output_tokens").Stated()
	if api, only := onlyAPI[c.Author.Kind]; only && !root.Find("llm.api").Stated() {
		c.LLM.API = api
	}
	usualURL, usualKey := Default().LLM.BaseURL, Ref("$OPENAI_API_KEY")
	if c.LLM.API == APIMessages {
		usualURL, usualKey = "https://api.anthropic.com/v1", "$ANTHROPIC_API_KEY"
	}
	if !root.Find("llm.base_url").Stated() {
		c.LLM.BaseURL = usualURL
	}
	if c.LLM.APIKey == "" && c.LLM.Model != "" && c.LLM.BaseURL == usualURL {
		c.LLM.APIKey = usualKey
	}
	for _, key := range []string{"safety.auto_merge_max_files", "safety.auto_merge_max_lines"} {
		if limit := root.Find(key); limit.Stated() && limit.Number == 0 {
			c.Safety.EnableAutoMerge = false
		}
	}
	if ref, err := reference(c.Notifications.Telegram.ChatID); err == nil {
		c.Notifications.Telegram.ChatID = ref
	}
}

// MaxDomains keeps a project's state small enough for its workflow's history.
const MaxDomains = 16

func (c Config) checkDomains(r *review) {
	if len(c.Domains) > MaxDomains {
		r.fault("domains", fmt.Sprintf("may have at most %d entries, the built-in ones included", MaxDomains))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Domains)) {
		if domain := c.Domains[name]; domain.Active() && domain.PrimarySkill == "" {
			r.fault("domains."+name, "needs a primary_skill, unless it is service_health, test_coverage or backlog")
		}
	}
	for _, source := range slices.Sorted(maps.Keys(c.DomainDependencies)) {
		for _, name := range append([]string{source}, c.DomainDependencies[source].DependsOn...) {
			if _, known := c.Domains[name]; !known && name != "implementation" {
				r.notice("domain_dependencies."+source, "names "+name+", which is not in domains")
			}
		}
	}
}

// checkSkills refuses a cap whose skill is a slip for a built-in one, since it would cap nothing.
func (c Config) checkSkills(r *review, own []string) {
	builtIn := Default().Safety.SkillAllowlist
	for _, name := range slices.Sorted(maps.Keys(c.Skills)) {
		i := slices.IndexFunc(builtIn, func(skill string) bool { return schema.Typo(name, skill) })
		if i >= 0 && builtIn[i] != name && !slices.Contains(own, name) {
			r.fault("skills."+name, "is not a skill; did you mean "+builtIn[i]+"?")
		}
	}
}

func (c Config) checkGitea(r *review) {
	if c.Forge.BaseURL == "" {
		r.fault("forge.base_url", "is required when forge.kind is gitea, as in https://git.example.com")
	}
	if c.Forge.Token == "" {
		r.fault("forge.token", "is required when forge.kind is gitea, as in "+string(GiteaToken))
	}
	if c.Forge.App != (App{}) {
		r.fault("forge.app", "is only for GitHub: remove it")
	}
	if c.DeployWorkflow != "" {
		r.fault("deploy_workflow", "is only for GitHub: remove it, and have a push to the default branch start the deploy")
	}
}

func (c Config) checkServices(r *review) {
	if c.Forge.Hosted() && c.Forge.Repo == "" {
		r.fault("forge.repo", "is required when forge.kind is "+c.Forge.Kind+", as owner/name")
	}
	if c.Forge.Kind == ForgeGitea {
		c.checkGitea(r)
	}
	if app := c.Forge.App; app != (App{}) && (app.ID == 0 || app.InstallationID == 0 || app.PrivateKey == "") {
		r.fault("forge.app", "needs all of id, installation_id and private_key")
	}
	if c.TestSource == TestsForge && !c.Forge.Hosted() {
		r.fault("test_source", "can be forge only when forge.kind is github or gitea: a "+c.Forge.Kind+" forge has no CI")
	}
	if c.LLM.MaxOutputTokens >= c.LLM.ContextTokens {
		r.fault("llm.max_output_tokens", "must be less than llm.context_tokens, to leave room for the prompt")
	}
	c.LLM.checkHeaders(r)
	c.Author.check(r)
	if bot := c.Notifications.Telegram; bot.Enabled && (bot.BotToken == "" || bot.ChatID == "") {
		r.fault("notifications.telegram", "needs bot_token and chat_id when it is enabled")
	}
}

var haltFileMember = regexp.MustCompile(`(?m)^(?:[^/\n]|/[^/\n]|://)*?"halt_file"\s*:\s*("(?:[^"\\]|\\.)*")`)

// HaltFile returns safety.halt_file as written, or "". It looks even into a config
// that does not load, since a broken edit must not lift a halt.
func HaltFile(data []byte) string {
	text, err := plain.DecodeStrict(data)
	if err != nil {
		text = string(data) // one stray byte need not hide the key
	}
	var stated string
	if root, err := parseJSON("", text); err == nil {
		if node := root.Find("safety.halt_file"); node.Kind == schema.Text {
			stated = node.Text
		}
	} else if match := haltFileMember.FindStringSubmatch(text); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &stated) // a bad escape leaves it empty
	}
	return strings.TrimSpace(stated)
}
