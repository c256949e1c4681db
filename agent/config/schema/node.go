// Package schema fills a struct from JSON, TOML or YAML, strictly.
//
// The formats' own decoders stop at the first fault, let a repeated key win and
// ignore letter case, any of which could quietly loosen a limit. So each format
// is parsed by its library into one kind of tree, and one binder checks that tree
// against the struct's tags:
//
//	json      the key
//	range     the least and the greatest number allowed
//	oneof     the words allowed, in any letter case
//	is, keys  the Format of a text, and of a map's keys; is:"scalar" takes a number or a boolean as text too
//	need      "yes" for a required key; "bare" for one whose value may also stand in for its whole object
//
// On a list or a map, the tags describe each element. No message repeats a
// value, since any value may be a secret.
package schema

import (
	"fmt"
	"strings"
)

// Kind is the type of a Node.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	Text
	List
	Object
)

// Node is one value of a document.
type Node struct {
	Kind     Kind
	Key      string // its key in the enclosing object
	Line     int    // 0 when unknown
	Text     string // of any scalar
	Number   float64
	Bool     bool
	Children []Node
}

// Find follows a dotted key down from n. It gives a Null node for one that is absent.
func (n Node) Find(key string) Node {
	first, rest, deeper := strings.Cut(key, ".")
	for _, child := range n.Children {
		if child.Key != first {
			continue
		}
		if deeper {
			return child.Find(rest)
		}
		return child
	}
	return Node{}
}

// Stated reports whether n holds a value.
func (n Node) Stated() bool { return n.Kind != Null }

// Fault is one thing wrong with a document. Key and Line may be unknown.
type Fault struct {
	Key     string
	Line    int
	Problem string
}

// Error gives the line, the key and the problem.
func (f Fault) Error() string {
	message := f.Problem
	if f.Key != "" {
		message = f.Key + ": " + message
	}
	if f.Line > 0 {
		message = fmt.Sprintf("line %d: %s", f.Line, message)
	}
	return message
}
