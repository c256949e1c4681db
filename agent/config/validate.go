package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/config/schema"
)

// MaxDomains keeps a project's state small enough for its workflow's history.
const MaxDomains = 16

func (c Config) checkDomains(v *validator) {
	if len(c.Domains) > MaxDomains {
		v.fault("domains", fmt.Sprintf("may have at most %d entries, the built-in ones included", MaxDomains))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Domains)) {
		if domain := c.Domains[name]; domain.Active() && domain.PrimarySkill == "" {
			v.fault("domains."+name, "needs a primary_skill, unless it is service_health, test_coverage or backlog")
		}
	}
	for _, source := range slices.Sorted(maps.Keys(c.DomainDependencies)) {
		for _, name := range append([]string{source}, c.DomainDependencies[source].DependsOn...) {
			if _, known := c.Domains[name]; !known && name != "implementation" {
				v.notice("domain_dependencies."+source, "names "+name+", which is not in domains")
			}
		}
	}
}

// checkSkills refuses a cap whose skill is a slip for a built-in one, since it would cap nothing.
func (c Config) checkSkills(v *validator, own []string) {
	builtIn := Default().Safety.SkillAllowlist
	for _, name := range slices.Sorted(maps.Keys(c.Skills)) {
		i := slices.IndexFunc(builtIn, func(skill string) bool { return schema.Typo(name, skill) })
		if i >= 0 && builtIn[i] != name && !slices.Contains(own, name) {
			v.fault("skills."+name, "is not a skill; did you mean "+builtIn[i]+"?")
		}
	}
}

func (c Config) checkGitea(v *validator) {
	if c.Forge.BaseURL == "" {
		v.fault("forge.base_url", "is required when forge.kind is gitea, as in https://git.example.com")
	}
	if c.Forge.Token == "" {
		v.fault("forge.token", "is required when forge.kind is gitea, as in "+string(giteaToken))
	}
	if c.Forge.App != (App{}) {
		v.fault("forge.app", "is only for GitHub: remove it")
	}
	if c.DeployWorkflow != "" {
		v.fault("deploy_workflow", "is only for GitHub: remove it, and have a push to the default branch start the deploy")
	}
}

func (c Config) checkServices(v *validator) {
	if c.Forge.Hosted() && c.Forge.Repo == "" {
		v.fault("forge.repo", "is required when forge.kind is "+c.Forge.Kind+", as owner/name")
	}
	if c.Forge.Kind == ForgeGitea {
		c.checkGitea(v)
	}
	if app := c.Forge.App; app != (App{}) && (app.ID == 0 || app.InstallationID == 0 || app.PrivateKey == "") {
		v.fault("forge.app", "needs all of id, installation_id and private_key")
	}
	if c.TestSource == TestsForge && !c.Forge.Hosted() {
		v.fault("test_source", "can be forge only when forge.kind is github or gitea: a "+c.Forge.Kind+" forge has no CI")
	}
	if c.LLM.MaxOutputTokens >= c.LLM.ContextTokens {
		v.fault("llm.max_output_tokens", "must be less than llm.context_tokens, to leave room for the prompt")
	}
	c.LLM.checkHeaders(v)
	c.Author.check(v)
	if bot := c.Notifications.Telegram; bot.Enabled && (bot.BotToken == "" || bot.ChatID == "") {
		v.fault("notifications.telegram", "needs bot_token and chat_id when it is enabled")
	}
}
