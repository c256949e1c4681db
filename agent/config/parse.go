package config

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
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
	v := &validator{file: path, root: root}
	file := fileConfig{Config: Default()}
	file.Project.Name = cleanName(folder.Name)
	file.Confidence.Confidence = file.Config.Confidence
	unused := v.bind(configSchema, &file)
	cfg := file.effective(v, unused)
	cfg.derive(root)
	if len(v.faults) == 0 { // a key that was refused would look absent to the checks
		cfg.checkDomains(v)
		cfg.checkSkills(v, folder.Skills)
		cfg.checkServices(v)
	}
	if err := v.err(); err != nil {
		return Config{}, nil, err
	}
	if unused = append(unused, partlyUsed(root)...); len(unused) > 0 {
		v.notice("", "has keys of OODA-loop that are unused here: "+strings.Join(unused, ", "))
	}
	return cfg, v.notices, nil
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func cleanName(name string) string {
	return cmp.Or(strings.Trim(notInName.ReplaceAllString(plain.Clip(name, 64), "-"), "-."), "project")
}

// The references that `ooda init` writes.
const (
	gitHubToken Ref = "$GITHUB_TOKEN"
	giteaToken  Ref = "$GITEA_TOKEN"
)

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

// Unreadable returns the error for a config or settings file that cannot be read.
func Unreadable(path string, cause error) error {
	return withOwnerHint(&Error{File: path, Problem: cause.Error()})
}

func decode(path string, data []byte) (string, error) {
	text, err := plain.DecodeStrict(data)
	if err != nil {
		return "", &Error{File: path, Problem: err.Error()}
	}
	return text, nil
}

func decodeJSON(path string, data []byte) (schema.Node, error) {
	text, err := decode(path, data)
	if err != nil {
		return schema.Node{}, err
	}
	return parseJSON(path, text)
}

func parseJSON(path, text string) (schema.Node, error) {
	root, fault := schema.ParseJSON(text)
	if fault != nil {
		return schema.Node{}, located(path, *fault)
	}
	return root, nil
}
