// Package jsonedit adds to a JSON document and keeps its layout and comments.
package jsonedit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Member returns the value of key, which it appends as null if object lacks it.
func Member(object *hujson.Object, key string) *hujson.Value {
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
