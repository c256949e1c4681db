package starter

import "golang.org/x/sys/unix"

// discardInput drops what was typed at a terminal and has not been read.
func discardInput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }
