package store

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
)

// ConfigPath returns the config file of the project in dir: ooda.json if it exists, else config.json.
func ConfigPath(dir string) string {
	if path := filepath.Join(dir, config.FallbackName); present(path) {
		return path
	}
	return filepath.Join(dir, config.FileName)
}

// HasConfig reports whether dir has a config of ours, valid or not.
func HasConfig(dir string) bool {
	name, _, _ := ReadConfig(dir)
	return name != ""
}

// ReadConfig returns the name and the bytes of the config in dir. The name is "" if there is none of ours.
func ReadConfig(dir string) (name string, data []byte, err error) {
	path := ConfigPath(dir)
	if data, err = readIfPresent(path); err == nil && (data == nil || config.BelongsToApplication(path, data)) {
		return "", nil, nil
	}
	return filepath.Base(path), data, err
}

// IgnoredConfigNotice tells of the config.json in a folder where ReadConfig found none of ours, if it has one.
func IgnoredConfigNotice(dir string) []string {
	if path := ConfigPath(dir); present(path) {
		return []string{path + " looks like the application's own and is not read: ooda's config goes in " + config.FallbackName}
	}
	return nil
}

// ConfigFolder gathers what config.Parse needs to know of dir.
func ConfigFolder(dir string) config.Folder {
	resolved, _ := filepath.Abs(dir)
	if target, err := filepath.EvalSymlinks(resolved); err == nil { // one folder has one name, however it is reached
		resolved = target
	}
	folder := config.Folder{Path: dir, Name: filepath.Base(resolved)}
	entries, _ := os.ReadDir(filepath.Join(dir, "skills")) // most projects have none
	for _, entry := range entries {
		folder.Skills = append(folder.Skills, entry.Name())
	}
	return folder
}

// ownConfigPath returns where our config is, or where it goes: in ooda.json if config.json is the application's.
func ownConfigPath(dir string) string {
	if path := ConfigPath(dir); !present(path) || HasConfig(dir) {
		return path
	}
	return filepath.Join(dir, config.FallbackName)
}

// CreateConfig writes a Level 0 config and returns its path. A config of ours that exists is left alone.
func CreateConfig(dir string, initial config.Initial) (path string, err error) {
	path = ownConfigPath(dir)
	data, err := initial.Encode(ConfigFolder(dir), filepath.Base(path))
	if err != nil {
		return path, err
	}
	return path, createUserFile(dir, path, data)
}

// SetConfig sets one key in the config file, which it makes if need be. See config.WithKey.
func SetConfig(dir, key string, value any) error {
	path := ownConfigPath(dir)
	return editUserFile(dir, path, func(content []byte) ([]byte, error) {
		return config.WithKey(ConfigFolder(dir), filepath.Base(path), content, key, value)
	})
}

// RestoreConfig writes a config back under its name, or as ooda.json if the application has since taken
// config.json. It returns the name, or "" if there is a config of ours already.
func RestoreConfig(dir, name string, data []byte) (string, error) {
	if HasConfig(dir) {
		return "", nil
	}
	if present(filepath.Join(dir, name)) {
		name = config.FallbackName
	}
	return name, writeUserFile(filepath.Join(dir, name), data)
}

// ReadSettings is ReadConfig for the settings.
func ReadSettings(dir string) (name string, data []byte, err error) {
	if data, err = readIfPresent(config.SettingsPath(dir)); data == nil && err == nil {
		return "", nil, nil
	}
	return config.SettingsFile, data, err
}

// LoadSettings reads and parses the settings that dir holds now.
func LoadSettings(dir string) (settings config.Settings, notices []string, err error) {
	_, data, err := ReadSettings(dir)
	if err != nil {
		return config.Settings{}, nil, err
	}
	return config.ParseSettings(dir, data)
}

// CreateSettings writes config.InitialSettings. A file that exists is left alone.
func CreateSettings(dir string, commands []string) error {
	return createUserFile(dir, config.SettingsPath(dir), []byte(config.InitialSettings(commands)))
}

// AddRule appends a permission rule to the settings. See config.WithRule.
func AddRule(dir string, rule config.Rule) error {
	return editUserFile(dir, config.SettingsPath(dir), func(content []byte) ([]byte, error) {
		return config.WithRule(dir, content, rule)
	})
}

// RestoreSettings is RestoreConfig for the settings.
func RestoreSettings(dir, name string, data []byte) (string, error) {
	if present(config.SettingsPath(dir)) {
		return "", nil
	}
	return name, writeUserFile(config.SettingsPath(dir), data)
}

// LoadContract reads the contract in a skill's folder. A missing file gives an error that is fs.ErrNotExist.
func LoadContract(folder string) (contracts.Contract, error) {
	data, err := readUserFile(filepath.Join(folder, contracts.FileName))
	if err != nil {
		return contracts.Contract{}, fmt.Errorf("%s %w", contracts.FileName, err)
	}
	return contracts.Parse(filepath.Base(folder), data)
}
