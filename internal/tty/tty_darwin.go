// Package tty holds the terminal calls that differ from one system to another.
package tty

import "golang.org/x/sys/unix"

// DiscardInput drops what was typed at a terminal and has not been read.
func DiscardInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }
