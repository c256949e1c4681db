package config

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/plain"
)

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
