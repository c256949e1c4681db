package helper

import "golang.org/x/sys/unix"

// On macOS the confinement is sandbox-exec, which is part of Spec.Argv.
func prepare(Spec) ([]int, error) { return nil, nil }

func confineThread(Spec) error { return nil }

// killTree reaches the command's process group only: macOS has no subreapers.
func killTree(pid int) { _ = unix.Kill(-pid, unix.SIGKILL) }
