package config

import (
	"math"
	"time"
)

// Seconds is a length of time as the file gives it. Fractions are allowed.
type Seconds float64

// Minutes is a length of time as the file gives it. Fractions are allowed.
type Minutes float64

// Hours is a length of time as the file gives it. Fractions are allowed.
type Hours float64

// Days is a length of time as the file gives it. Fractions are allowed.
type Days float64

// Duration converts d.
func (d Days) Duration() time.Duration { return times(float64(d), 24*time.Hour) }

// Duration converts s.
func (s Seconds) Duration() time.Duration { return times(float64(s), time.Second) }

// Duration converts m.
func (m Minutes) Duration() time.Duration { return times(float64(m), time.Minute) }

// Duration converts h.
func (h Hours) Duration() time.Duration { return times(float64(h), time.Hour) }

func times(n float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(n * float64(unit)))
}
