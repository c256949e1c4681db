package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/config/textfile"
)

const (
	usualName    = "config.json"
	fallbackName = "ooda.json" // for when config.json belongs to the application
)

// Path returns the config file of the project in dir: ooda.json if it exists, else config.json.
func Path(dir string) string {
	if path := filepath.Join(dir, fallbackName); present(path) {
		return path
	}
	return filepath.Join(dir, usualName)
}

// Exists reports whether dir has a config of ours, valid or not.
func Exists(dir string) bool {
	name, _, _ := Read(dir)
	return name != ""
}

// present counts a dangling link and a path that cannot be looked at, so that
// reading them fails instead of giving the defaults.
func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// ownPath returns where our config is, or where it goes.
func ownPath(dir string) string {
	if path := Path(dir); Exists(dir) || !present(path) {
		return path
	}
	return filepath.Join(dir, fallbackName)
}

// Read returns the name and the bytes of the config in dir. The name is "" if there is none of ours.
func Read(dir string) (name string, data []byte, err error) {
	path := Path(dir)
	if !present(path) {
		return "", nil, nil
	}
	if data, err = readFile(path); err == nil && foreign(path, data) {
		return "", nil, nil
	}
	return filepath.Base(path), data, withOwnerHint(err)
}

// Passed returns the notice about a config.json that Read has passed over, if there is one.
func Passed(dir string) []string {
	if path := Path(dir); present(path) {
		return []string{path + " looks like the application's own and is not read: ooda's config goes in " + fallbackName}
	}
	return nil
}

func readFile(path string) ([]byte, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, &Error{File: path, Problem: err.Error()}
	}
	return data, nil
}

func decode(path string, data []byte) (string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return "", &Error{File: path, Problem: err.Error()}
	}
	return text, nil
}

func decodeJSON(path string, data []byte) (schema.Node, error) {
	text, err := decode(path, data)
	if err != nil {
		return schema.Node{}, err
	}
	return parseJSON(path, text)
}

func parseJSON(path, text string) (schema.Node, error) {
	root, fault := schema.ParseJSON(text)
	if fault != nil {
		return schema.Node{}, located(path, *fault)
	}
	return root, nil
}

// foreign reports whether path is the application's config.json. One that cannot
// be parsed counts as ours: a broken edit must stop work, not lift its limits.
func foreign(path string, data []byte) bool {
	root, err := decodeJSON(path, data)
	return err == nil && !ours(path, root)
}

var configKeys = sync.OnceValue(func() []string { return schema.Keys(reflect.TypeFor[Config]()) })

// ours reports whether a file has a key that only we would use, or has mostly sections of ours.
func ours(path string, root schema.Node) bool {
	if filepath.Base(path) == fallbackName {
		return true
	}
	if root.Kind != schema.Object {
		return len(root.Children) == 0
	}
	keys := configKeys()
	if slices.ContainsFunc(keys, func(key string) bool { return telling(key) && root.Find(key).Stated() }) {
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

// telling reports whether a key is one that an application is unlikely to have.
func telling(key string) bool {
	common := key == "default_branch" || strings.HasPrefix(key, "llm.") || strings.HasPrefix(key, "notifications.") ||
		key == "forge.base_url"
	return strings.Contains(key, "_") && !common
}

// resembles reports whether a top-level member looks like our key, perhaps
// misspelt or out of its section.
func resembles(member schema.Node, key string) bool {
	leaf := key[strings.LastIndexByte(key, '.')+1:]
	if telling(key) && strings.Contains(leaf, "_") {
		return schema.Typo(member.Key, leaf)
	}
	section := member.Kind == schema.Object || !member.Stated()
	return leaf == key && schema.Typo(member.Key, key) && (section || key == "mission" || key == "default_branch")
}
