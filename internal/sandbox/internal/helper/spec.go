// Package helper is the process between the worker and a command: our own
// binary, run again. It confines the command, starts it, and outlives all that
// it spawns. It takes over from an init function and imports little, so that it
// runs before the costly initialisers of the rest of the binary.
//
// The worker writes a Spec to the control socket. The helper answers Started,
// with the sockets that the Spec asks for, or Failed and a reason. It ends the
// command when the worker's end closes, for whatever cause, and exits with the
// command's status.
package helper

import "strings"

// Name is the argv[0] that makes a process the helper.
const Name = "ooda-sandbox-helper"

// The first byte of the helper's answer.
const (
	Started = 'S'
	Failed  = 'F'
)

// Spec is one command and the confinement to put around it.
type Spec struct {
	Argv, Env []string
	Dir       string
	Scratch   string // a folder to remove afterwards

	Namespaces bool // the helper was started in namespaces of its own
	Landlock   int  // the ABI version to enforce; 0 for none
	Supervised bool // the helper judges what Landlock cannot
	Paths      []Path
	Network    bool

	Sockets []Socket // with Namespaces: opened inside, served by the worker
	Reach   Reach    // with Supervised
	Ports   []Range  // with neither: the TCP ports that may be bound and dialled
}

// Access is what a command may do with a path. Of two for one path, the greater stands.
type Access int

// The kinds of Access.
const (
	Link Access = iota // a symbolic link on the way to another path
	Read
	Write
	Hidden
)

// Path is a rule for a file, or for a folder and all below it that has no rule
// of its own. Name leads through no symbolic link. Parents come first in a Spec.
type Path struct {
	Name   string
	Access Access
	Target string // of a Link
}

// Socket is a listener on the sandbox's own network.
type Socket struct {
	UDP  bool
	IP   []byte // 4 or 16 bytes
	Port int
}

// Range is the ports from First to Last, both included.
type Range struct{ First, Last int }

// Within reports whether path is root or lies below it. Both are clean and absolute.
func Within(path, root string) bool {
	return path == root || root == "/" || strings.HasPrefix(path, root+"/")
}
