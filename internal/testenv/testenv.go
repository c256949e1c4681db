// Package testenv says which tests are to run.
package testenv

import (
	"os"
	"testing"
)

// Long reports whether the slow tests and the long forms run, as they do in CI.
func Long() bool { return os.Getenv("OODA_TEST_LONG") != "" }

// NeedLong skips a slow test unless they do.
func NeedLong(t testing.TB) {
	t.Helper()
	if !Long() {
		t.Skip("slow: set OODA_TEST_LONG=1")
	}
}
