package config

import (
	"errors"
	"strings"
)

// checkCommand refuses what would run nothing, and so always pass.
func checkCommand(text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case text == "" || strings.HasPrefix(text, "#") && !strings.Contains(text, "\n"):
		return "", errors.New(`must be a command, such as "go vet ./..."`)
	case text == Auto:
		return "", errors.New("cannot be \"auto\": list the commands, of which `ooda doctor` names those that the repository configures")
	}
	return visible(text)
}
