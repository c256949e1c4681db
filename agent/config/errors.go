package config

import (
	"errors"
	"fmt"

	"github.com/ooda/ooda/agent/config/schema"
)

// Error is a fault in one of the operator's files. It never repeats a value.
// Several come joined, one a line, so find it with errors.As.
type Error struct {
	File    string
	Key     string // empty when the whole file is at fault
	Line    int    // 0 when unknown
	Problem string // what is wrong, and what is allowed
}

// Error gives the file, the line, the key and the problem.
func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + " " + e.Problem
}

func located(file string, fault schema.Fault) *Error {
	return &Error{File: file, Key: fault.Key, Line: fault.Line, Problem: fault.Problem}
}

// review gathers what there is to say about one file.
type review struct {
	file    string
	root    schema.Node
	faults  []schema.Fault
	notices []string
}

// maxFaults keeps the message about a hopeless file readable.
const maxFaults = 20

// bind fills into from the file, and returns the unused keys that it has.
func (r *review) bind(s schema.Schema, into any) (unused []string) {
	result := s.Bind(r.root, into)
	r.faults = append(r.faults, result.Faults...)
	for _, warning := range result.Warnings {
		r.notices = append(r.notices, located(r.file, warning).Error())
	}
	return result.Unused
}

func (r *review) at(key, problem string) schema.Fault {
	return schema.Fault{Key: key, Line: r.root.Find(key).Line, Problem: problem}
}

func (r *review) fault(key, problem string) { r.faults = append(r.faults, r.at(key, problem)) }

func (r *review) notice(key, remark string) {
	r.notices = append(r.notices, located(r.file, r.at(key, remark)).Error())
}

func (r *review) err() error {
	var all []error
	for _, fault := range r.faults[:min(len(r.faults), maxFaults)] {
		all = append(all, located(r.file, fault))
	}
	if more := len(r.faults) - maxFaults; more > 0 {
		all = append(all, &Error{File: r.file, Problem: fmt.Sprintf("has %d more faults", more)})
	}
	return errors.Join(all...)
}
