package operator_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
)

func reference(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(e2etest.Root(), "docs", "commands.md"))
	require.NoError(t, err)
	return string(text)
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
	namedFlag     = regexp.MustCompile("`(--[a-z-]+)")
)

func matches(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	doc, p := reference(t), e2etest.New(t, e2etest.Shop(e2etest.Sound))
	for paths := matches(listedCommand, p.Ooda("--help")); len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		if path == "help" || path == "completion" { // cobra's own
			continue
		}
		_, help, _ := strings.Cut(p.Ooda(append(strings.Fields(path), "--help")...), "Usage:")
		help, _, _ = strings.Cut(help, "Global Flags:")
		children := matches(listedCommand, help)
		for _, child := range slices.DeleteFunc(children, func(name string) bool { return name == "ooda" }) {
			paths = append(paths, path+" "+child)
		}
		row := regexp.MustCompile("(?m)^\\| `ooda " + path + "(`| [A-Z\\[]).*$").FindString(doc)
		if row == "" {
			assert.Contains(t, help, "Available Commands:", "docs/commands.md has no row for ooda %s", path)
		}
		flags := slices.DeleteFunc(matches(listedFlag, help), func(flag string) bool { return flag == "--help" })
		assert.ElementsMatch(t, flags, matches(namedFlag, row), "the flags of ooda %s", path)
	}
}

func TestTheReferenceHasEveryFieldOfTheStatus(t *testing.T) {
	_, doc, _ := strings.Cut(reference(t), "## `status --json`")
	var walk func(reflect.Type)
	walk = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				assert.True(t, name == "" || strings.Contains(doc, "`"+name+"`"), "docs/commands.md lacks %s of %s", name, kind)
				if field.IsExported() {
					walk(field.Type)
				}
			}
		}
	}
	walk(reflect.TypeFor[state.Status]())
}
