package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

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
