package config

import (
	"cmp"
	"fmt"

	"github.com/ooda/ooda/agent/units"
)

// Initial is what was found out about a new project. Any field may be empty.
type Initial struct {
	Name         string // cleaned; the folder's name if empty
	TestCommand  string
	SetupCommand string
	ForgeKind    string
	Repo         string
	BaseURL      string // of Gitea or GitHub Enterprise
	Unattended   bool   // never halt for having found nothing new, and send a digest
}

// initialFile holds the keys that a newcomer looks for first.
type initialFile struct {
	Doc                   string                `json:"__doc__"`
	Project               ProjectInfo           `json:"project"`
	ProgressiveComplexity ProgressiveComplexity `json:"progressive_complexity"`
	TestCommand           string                `json:"test_command"`
	SetupCommand          string                `json:"setup_command,omitempty"`
	OnRed                 string                `json:"on_red"`
	HealthEndpoints       []string              `json:"health_endpoints"`
	Forge                 struct {
		Kind    string `json:"kind"`
		Repo    string `json:"repo,omitempty"`
		Token   Ref    `json:"token,omitempty"`
		BaseURL string `json:"base_url,omitempty"`
	} `json:"forge"`
	Safety struct {
		MinCycleInterval Minutes `json:"min_cycle_interval_minutes"`
	} `json:"safety"`
	Cost struct {
		DailyLimit units.Money `json:"daily_limit_usd"`
	} `json:"cost"`
	Saturation struct {
		AutoHalt bool `json:"auto_halt"`
	} `json:"saturation"`
	Notifications struct {
		Digest string `json:"digest"`
	} `json:"notifications,omitzero"`
}

// Encode returns a Level 0 config, to be saved under that name in the folder.
func (i Initial) Encode(folder Folder, name string) ([]byte, error) {
	defaults := Default()
	file := initialFile{
		Doc:             "The config of ooda. Every key has a default: see docs/configuration.md in ooda's repository.",
		Project:         ProjectInfo{Name: cleanName(cmp.Or(i.Name, folder.Name))},
		TestCommand:     i.TestCommand,
		SetupCommand:    i.SetupCommand,
		OnRed:           OnRedFixThenRevert,
		HealthEndpoints: []string{},
	}
	file.Forge.Kind, file.Forge.Repo, file.Forge.BaseURL = cmp.Or(i.ForgeKind, defaults.Forge.Kind), i.Repo, i.BaseURL
	switch i.ForgeKind {
	case ForgeGitHub:
		file.Forge.Token = gitHubToken
	case ForgeGitea:
		file.Forge.Token = giteaToken
	}
	file.Safety.MinCycleInterval = defaults.Safety.MinCycleInterval
	file.Cost.DailyLimit = defaults.Cost.DailyLimit
	if file.Saturation.AutoHalt = !i.Unattended; i.Unattended {
		file.Notifications.Digest = DigestWeekly
	}
	data, err := encodeJSON(file, "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the config: %w", err)
	}
	_, _, err = Parse(folder, name, data)
	return data, err
}
