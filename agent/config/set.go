package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Set gives a dotted key the JSON form of value, in the file itself, and keeps
// the rest as it is: comments, order, layout and line ends. It makes the file and
// the key's sections if need be, and writes nothing unless the result loads.
func Set(dir, key string, value any) error {
	encoded, err := encodeJSON(value, "")
	if err != nil {
		return fmt.Errorf("set %s: %w", key, err)
	}
	leaf, err := hujson.Parse(encoded)
	if err != nil {
		return fmt.Errorf("set %s: %w", key, err)
	}
	return locked(dir, func() error {
		path := ownPath(dir)
		return rewrite(path, "{}\n", func(text string) (string, error) {
			edited, err := withKey(path, text, strings.Split(key, "."), leaf.Value)
			if err != nil {
				return "", err
			}
			return edited, validate(path, edited)
		})
	})
}

func validate(path, text string) error {
	root, err := parseJSON(path, text)
	if err == nil {
		_, _, err = build(path, root)
	}
	return err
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

func withKey(path, text string, keys []string, leaf hujson.ValueTrimmed) (string, error) {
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
		at = member(object, key)
	}
	at.Value = leaf
	return strings.TrimSuffix(root.String(), "\n"), nil
}

// member returns the value of key, which it appends as null if object lacks it.
func member(object *hujson.Object, key string) *hujson.Value {
	i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool {
		name, _ := m.Name.Value.(hujson.Literal) // a name is always a literal
		return name.String() == key
	})
	if i < 0 {
		i = len(object.Members)
		appendMember(object, key)
	}
	return &object.Members[i].Value
}

// appendMember lays the new member out like the last one, after any comment on that.
func appendMember(object *hujson.Object, key string) {
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	remark, closing := cutLastLine(object.AfterExtra)
	var lead string
	if closing != "" {
		lead = closing + "  "
	}
	if n := len(object.Members); n > 0 {
		last := object.Members[n-1]
		if _, lead = cutLastLine(last.Name.BeforeExtra); lead == "" {
			lead = " "
		}
		if last.Value.AfterExtra != nil {
			added.Value.AfterExtra = hujson.Extra{} // keeps the trailing comma
		}
	}
	if closing != "" {
		if !strings.HasPrefix(lead, "\n") { // the remark may be a line comment
			lead = closing + "  "
		}
		lead, object.AfterExtra = remark+lead, hujson.Extra(closing)
	}
	added.Name.BeforeExtra = hujson.Extra(lead)
	object.Members = append(object.Members, added)
}

// cutLastLine splits off a final newline and the indentation after it, if extra ends in those.
func cutLastLine(extra hujson.Extra) (before, last string) {
	i := bytes.LastIndexByte(extra, '\n')
	if i < 0 || len(bytes.TrimSpace(extra[i:])) > 0 {
		return string(extra), ""
	}
	return string(extra[:i]), string(extra[i:])
}
