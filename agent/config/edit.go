package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ooda/ooda/agent/jsonedit"
	"github.com/ooda/ooda/agent/plain"
)

// WithKey returns a config's content with a dotted key set to the JSON form of value, and with the key's
// sections if it lacked them. Comments, order and layout stay. It fails unless the result is a valid config.
func WithKey(folder Folder, name string, content []byte, key string, value any) ([]byte, error) {
	encoded, err := encodeJSON(value, "")
	if err != nil {
		return nil, fmt.Errorf("set %s: %w", key, err)
	}
	leaf, err := hujson.Parse(encoded)
	if err != nil {
		return nil, fmt.Errorf("set %s: %w", key, err)
	}
	path := filepath.Join(folder.Path, name)
	return editText(path, content, "{}\n", func(text string) (string, error) {
		edited, err := setKey(path, text, strings.Split(key, "."), leaf.Value)
		if err == nil {
			_, _, err = Parse(folder, name, []byte(edited))
		}
		return edited, err
	})
}

// editText returns what edit makes of a file's text, in UTF-8 and with the file's line ends.
// A nil content is a missing file, which starts as blank.
func editText(path string, content []byte, blank string, edit func(text string) (string, error)) ([]byte, error) {
	if content == nil {
		content = []byte(blank)
	}
	text, err := decode(path, content)
	if err != nil {
		return nil, err
	}
	edited, err := edit(text)
	if err != nil || edited == text {
		return content, err
	}
	if strings.Contains(plain.Decode(content), "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return []byte(edited), nil
}

// encodeJSON leaves the & and > of shell commands readable.
func encodeJSON(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

func setKey(path, text string, keys []string, leaf hujson.ValueTrimmed) (string, error) {
	if _, err := parseJSON(path, text); err != nil {
		return "", err
	}
	root, err := hujson.Parse([]byte(text + "\n")) // a last comment needs its line ended
	if err != nil {
		return "", err
	}
	at := &root
	for i, key := range keys {
		if at.Value.Kind() == 'n' {
			at.Value = &hujson.Object{}
		}
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return "", &Error{File: path, Key: strings.Join(keys[:i], "."), Problem: "must be a group of keys and values"}
		}
		if i == 0 && len(object.Members) == 0 && len(object.AfterExtra) == 0 {
			object.AfterExtra = hujson.Extra("\n") // an empty file grows a line for each section
		}
		at = jsonedit.Member(object, key)
	}
	at.Value = leaf
	return strings.TrimSuffix(root.String(), "\n"), nil
}
