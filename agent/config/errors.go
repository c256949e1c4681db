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

// validator gathers the faults and the notices of one file.
type validator struct {
	file    string
	root    schema.Node
	faults  []schema.Fault
	notices []string
}

// maxFaults keeps the message about a hopeless file readable.
const maxFaults = 20

// bind fills into from the file, and returns the unused keys that it has.
func (v *validator) bind(s schema.Schema, into any) (unused []string) {
	result := s.Bind(v.root, into)
	v.faults = append(v.faults, result.Faults...)
	for _, warning := range result.Warnings {
		v.notices = append(v.notices, located(v.file, warning).Error())
	}
	return result.Unused
}

func (v *validator) at(key, problem string) schema.Fault {
	return schema.Fault{Key: key, Line: v.root.Find(key).Line, Problem: problem}
}

func (v *validator) fault(key, problem string) { v.faults = append(v.faults, v.at(key, problem)) }

func (v *validator) notice(key, remark string) {
	v.notices = append(v.notices, located(v.file, v.at(key, remark)).Error())
}

func (v *validator) err() error {
	var all []error
	for _, fault := range v.faults[:min(len(v.faults), maxFaults)] {
		all = append(all, located(v.file, fault))
	}
	if more := len(v.faults) - maxFaults; more > 0 {
		all = append(all, &Error{File: v.file, Problem: fmt.Sprintf("has %d more faults", more)})
	}
	return errors.Join(all...)
}
