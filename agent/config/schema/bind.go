package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/ooda/ooda/agent/plain"
)

// Format checks a text and returns its normal form. Its error says what is
// allowed, and does not repeat the text.
type Format func(string) (string, error)

// Schema is what a struct's tags cannot say. Its keys are dotted, with * for a
// map's key or a list's index.
type Schema struct {
	Formats map[string]Format
	Fresh   []any    // the defaults of a new element of a list or a map, one for each type that has any
	Guarded []string // a near miss of one of these keys, or of a key below one, is a fault
	Unused  []string // keys that are accepted and not read
	// Refused maps keys that it would be unsafe to ignore to the remedy. One that is null or empty passes.
	Refused map[string]string
}

// Result is what Bind found.
type Result struct {
	Faults   []Fault
	Warnings []Fault  // unknown keys
	Unused   []string // those of Schema.Unused that the document has
}

// Bind lays root over the struct that into points to. A key that is absent,
// null or an empty text keeps the value that it has.
func (s Schema) Bind(root Node, into any) Result {
	target := reflect.ValueOf(into).Elem()
	b := binder{Schema: s, root: target.Type()}
	if !root.Stated() {
		root.Kind = Object
	}
	b.value(root, target, place{})
	return b.result
}

type binder struct {
	Schema
	root    reflect.Type
	result  Result
	unknown int
}

// place is where a value sits.
type place struct {
	key     string // as the user would write it: domains.backlog.chain[0]
	pattern string // as a Schema names it: domains.*.chain.*
	tag     reflect.StructTag
}

func (p place) member(key, pattern string, tag reflect.StructTag) place {
	return place{key: join(p.key, plain.Line(key, 80)), pattern: join(p.pattern, pattern), tag: tag}
}

func join(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func (b *binder) fault(node Node, at place, problem string) {
	b.result.Faults = append(b.result.Faults, Fault{Key: at.key, Line: node.Line, Problem: problem})
}

func (b *binder) value(node Node, target reflect.Value, at place) {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		b.value(node, target.Elem(), at)
	case reflect.Struct:
		b.object(node, target, at)
	case reflect.Map:
		b.entries(node, target, at)
	case reflect.Slice:
		b.list(node, target, at)
	default:
		if err := b.scalar(node, target, at.tag); err != nil {
			b.fault(node, at, err.Error())
		}
	}
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// fieldsOf lists a struct's keys. Those of an embedded struct count as its own,
// unless it has a field of the same name.
func fieldsOf(t reflect.Type) []reflect.StructField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]reflect.StructField)
	}
	fields := slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return keyOf(f) == "" })
	fieldsByType.Store(t, fields)
	return fields
}

// fieldsByType spares the reflection, since a config is read again at every step.
var fieldsByType sync.Map

const wantObject = "must be a group of keys and values"

func (b *binder) object(node Node, target reflect.Value, at place) {
	fields := fieldsOf(target.Type())
	if node.Kind == Text && fields[0].Tag.Get("need") == "bare" {
		node.Key = keyOf(fields[0])
		node = Node{Kind: Object, Line: node.Line, Children: []Node{node}}
	}
	if node.Kind != Object {
		b.fault(node, at, wantObject+", such as "+keyOf(fields[0]))
		return
	}
	seen := map[string]bool{}
	for _, child := range node.Children {
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return keyOf(f) == child.Key })
		if i < 0 {
			b.unknownKey(child, at)
			continue
		}
		here := at.member(child.Key, child.Key, fields[i].Tag)
		if b.first(seen, child, here) && !blank(child, fields[i].Type) {
			b.value(child, target.FieldByIndex(fields[i].Index), here)
		}
	}
	for _, field := range fields {
		if key := keyOf(field); field.Tag.Get("need") != "" && blank(node.Find(key), field.Type) {
			b.missing(node, field.Type, at.member(key, key, field.Tag))
		}
	}
}

// missing reports a required key, or for an object each required key below it.
func (b *binder) missing(parent Node, t reflect.Type, at place) {
	switch words := at.tag.Get("oneof"); {
	case t.Kind() == reflect.Struct:
		b.object(Node{Kind: Object, Line: parent.Line}, b.fresh(t), at)
	case words != "":
		b.fault(parent, at, "is required: one of "+strings.ReplaceAll(words, ",", ", "))
	default:
		b.fault(parent, at, "is required")
	}
}

// blank reports whether node leaves a field of type t at its default.
func blank(node Node, t reflect.Type) bool {
	return !node.Stated() || t.Kind() == reflect.String && node.Kind == Text && strings.TrimSpace(node.Text) == ""
}

// first reports whether node is the first of its key, and records a fault if not.
func (b *binder) first(seen map[string]bool, node Node, at place) bool {
	if seen[node.Key] {
		b.fault(node, at, "is stated twice: keep one")
		return false
	}
	seen[node.Key] = true
	return true
}

func (b *binder) entries(node Node, target reflect.Value, at place) {
	if node.Kind != Object {
		b.fault(node, at, wantObject)
		return
	}
	seen := map[string]bool{}
	for _, child := range node.Children {
		here := at.member(child.Key, "*", at.tag)
		var err error
		if child.Key, err = b.format(at.tag.Get("keys"), child.Key); err != nil {
			b.fault(child, here, "the key "+err.Error())
			continue
		}
		if !b.first(seen, child, here) || !child.Stated() {
			continue
		}
		key, entry := reflect.ValueOf(child.Key), b.fresh(target.Type().Elem())
		if existing := target.MapIndex(key); existing.IsValid() {
			entry.Set(existing)
		}
		b.value(child, entry, here)
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		target.SetMapIndex(key, entry)
	}
}

func (b *binder) list(node Node, target reflect.Value, at place) {
	if node.Kind != List {
		b.fault(node, at, "must be a list, in square brackets")
		return
	}
	// Empty but not nil: a stated empty list survives a trip through JSON as one.
	target.Set(reflect.MakeSlice(target.Type(), 0, len(node.Children)))
	for i, child := range node.Children {
		element := b.fresh(target.Type().Elem())
		b.value(child, element, place{key: fmt.Sprintf("%s[%d]", at.key, i), pattern: join(at.pattern, "*"), tag: at.tag})
		target.Set(reflect.Append(target, element))
	}
}

func (b *binder) fresh(t reflect.Type) reflect.Value {
	value := reflect.New(t).Elem()
	for _, defaults := range b.Fresh {
		if reflect.TypeOf(defaults) == t {
			value.Set(reflect.ValueOf(defaults))
		}
	}
	return value
}
