//go:build linux

package bench_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// samples are timings of one thing.
type samples []time.Duration

func (s *samples) time(do func()) {
	began := time.Now()
	do()
	*s = append(*s, time.Since(began))
}

// ms returns a percentile by nearest rank, in milliseconds.
func (s samples) ms(percentile float64) float64 {
	rank := int(math.Ceil(percentile / 100 * float64(len(s))))
	return slices.Sorted(slices.Values(s))[rank-1].Seconds() * 1000
}

func (s samples) median() float64 { return s.ms(50) }

// figures are what a benchmark reports, by unit.
type figures map[string]float64

func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op") // hides the time of the whole benchmark, which is mostly set-up
	for unit, value := range f {
		b.ReportMetric(value, unit)
	}
}

// scale runs a benchmark at a size and at ten times that, and reports how many times greater each figure became.
func scale(b *testing.B, what string, small int, measure func(b *testing.B, size int) figures) {
	var baseline figures
	for _, size := range []int{small, 10 * small} {
		b.Run(fmt.Sprintf("%s=%d", what, size), func(b *testing.B) {
			got := measure(b, size)
			got.report(b)
			for unit, before := range baseline {
				b.ReportMetric(got[unit]/before, unit+"-growth")
			}
			baseline = got
		})
	}
}

// await is for waits that may be long. It looks seldom, so as not to weigh on what is measured.
func await(b *testing.B, what string, holds func() bool) {
	for deadline := time.Now().Add(time.Hour); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "still waiting until "+what)
	}
}

// peakMiB is the most memory that a process has had resident.
func peakMiB(b *testing.B, pid int) float64 { return memoryMiB(b, pid, "VmHWM:") }

func memoryMiB(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(b, err)
	_, rest, _ := strings.Cut(string(status), field)
	return number(b, strings.Fields(rest)[0]) / 1024
}

// cpuTime is what a process has used itself, without its children.
func cpuTime(b *testing.B, pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	const user, system, tick = 11, 12, 10 * time.Millisecond
	fields := strings.Fields(afterName)
	return time.Duration(number(b, fields[user])+number(b, fields[system])) * tick
}

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	require.NoError(b, err)
	return n
}
