package deps

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlString is a string of a TOML file, at any depth of its tables and arrays.
type tomlString struct {
	keys       []string
	value      string
	start, end int // of its text, with the quotes
}

// tomlStrings lists a file's strings in their order. It stops at a fault, which the ecosystem's tool then reports.
func tomlStrings(text string) (found []tomlString) {
	keysOf := func(outer []string, node *unstable.Node) []string {
		keys := slices.Clone(outer)
		for part := node.Key(); part.Next(); {
			keys = append(keys, string(part.Node().Data))
		}
		return keys
	}
	var visit func(keys []string, node *unstable.Node)
	visit = func(keys []string, node *unstable.Node) {
		switch node.Kind {
		case unstable.String:
			found = append(found, tomlString{keys, string(node.Data), int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)})
		case unstable.KeyValue:
			visit(keysOf(keys, node), node.Value())
		case unstable.Array, unstable.InlineTable:
			for child := node.Children(); child.Next(); {
				visit(keys, child.Node())
			}
		}
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
			table = keysOf(nil, node)
		} else {
			visit(table, node)
		}
	}
	return found
}

// requirement is where a manifest says which versions of a package it takes.
type requirement struct {
	name, versions string
	tomlString
}

// widenTOML makes a manifest admit some updates, and leaves every other byte as it is.
func widenTOML(text string, requirements []requirement, updates []Update) (string, error) {
	for _, r := range slices.Backward(requirements) { // so that the earlier offsets hold
		at := slices.IndexFunc(updates, func(u Update) bool { return u.Name == r.name && admits(u.Ecosystem, r.versions, u.Version) })
		if at < 0 {
			continue
		}
		widened, err := widen(r.versions, updates[at])
		if err != nil {
			return "", err
		}
		text = text[:r.start] + strings.Replace(text[r.start:r.end], r.versions, widened, 1) + text[r.end:]
	}
	return text, nil
}

// widenManifests does so for the folder's manifest and for those below it that it locks, and reports whether any has changed.
func (f folder) widenManifests(manifest, lockfile string, locks func(dir string) bool, read func([]tomlString) []requirement, updates []Update) (edited bool, err error) {
	for _, name := range f.files(manifest, lockfile) {
		if name != manifest && !locks(path.Dir(name)) {
			continue
		}
		changed, err := f.edit(name, func(text string) (string, error) { return widenTOML(text, read(tomlStrings(text)), updates) })
		if err != nil {
			return false, err
		}
		edited = edited || changed
	}
	return edited, nil
}
