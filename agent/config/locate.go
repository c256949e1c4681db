package config

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/ooda/ooda/agent/config/schema"
)

// The names that a config may have in a project's folder.
const (
	FileName     = "config.json"
	FallbackName = "ooda.json" // for when config.json belongs to the application
)

// BelongsToApplication reports whether path is the application's config.json. One that cannot
// be parsed counts as ours: a broken edit must stop work, not lift its limits.
func BelongsToApplication(path string, data []byte) bool {
	root, err := decodeJSON(path, data)
	return err == nil && !ours(path, root)
}

var configKeys = sync.OnceValue(func() []string { return schema.Keys(reflect.TypeFor[Config]()) })

// ours reports whether a file has a key that only we would use, or has mostly sections of ours.
func ours(path string, root schema.Node) bool {
	if filepath.Base(path) == FallbackName {
		return true
	}
	if root.Kind != schema.Object {
		return len(root.Children) == 0
	}
	keys := configKeys()
	if slices.ContainsFunc(keys, func(key string) bool { return distinctive(key) && root.Find(key).Stated() }) {
		return true
	}
	familiar := 0
	for _, child := range root.Children[:min(len(root.Children), len(keys))] { // ours has no more than that
		if slices.ContainsFunc(keys, func(key string) bool { return resembles(child, key) }) {
			familiar++
		}
	}
	return len(root.Children) == 0 || 2*familiar > len(root.Children)
}

// distinctive reports whether a key is one that an application is unlikely to have.
func distinctive(key string) bool {
	common := key == "default_branch" || strings.HasPrefix(key, "llm.") || strings.HasPrefix(key, "notifications.") ||
		key == "forge.base_url"
	return strings.Contains(key, "_") && !common
}

// resembles reports whether a top-level member looks like our key, perhaps
// misspelt or out of its section.
func resembles(member schema.Node, key string) bool {
	leaf := key[strings.LastIndexByte(key, '.')+1:]
	if distinctive(key) && strings.Contains(leaf, "_") {
		return schema.Typo(member.Key, leaf)
	}
	section := member.Kind == schema.Object || !member.Stated()
	return leaf == key && schema.Typo(member.Key, key) && (section || key == "mission" || key == "default_branch")
}
