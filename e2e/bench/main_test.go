//go:build linux

// These benchmarks measure the real binary, each beside its baseline.
// docs/measurements.md says how to run them and what they gave.
//
// Each takes its own samples and reports its own figures, so one iteration is enough.
// With -short they are tiny, and only show that they still work.
package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"testing"

	"github.com/ooda/ooda/starter"
)

var profiles = folderFlag("profiles", "write a CPU and a heap profile of each server and worker to this `folder`")

// folderFlag takes only an absolute path, since `go test` runs us in our own folder and not in the caller's.
func folderFlag(name, usage string) *string {
	folder := new(string)
	flag.Func(name, usage, func(path string) error {
		if *folder = path; !filepath.IsAbs(path) {
			return errors.New("give an absolute path")
		}
		return nil
	})
	return folder
}

// profileVariable makes the test binary act as ooda, and names the stem of its profiles.
const profileVariable = "OODA_BENCH_PROFILE"

func TestMain(m *testing.M) {
	stem := os.Getenv(profileVariable)
	if stem == "" {
		os.Exit(m.Run())
	}
	code, err := profiled(stem, starter.Main)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func profiled(stem string, main func() int) (int, error) {
	cpu, cpuErr := os.Create(stem + ".cpu")
	heap, heapErr := os.Create(stem + ".heap")
	if err := errors.Join(cpuErr, heapErr, pprof.StartCPUProfile(cpu)); err != nil {
		return 0, err
	}
	code := main()
	pprof.StopCPUProfile()
	return code, errors.Join(pprof.WriteHeapProfile(heap), cpu.Close(), heap.Close())
}

// sized returns full, or with -short a token amount.
func sized(full int) int {
	if testing.Short() {
		return max(full/100, 2)
	}
	return full
}
