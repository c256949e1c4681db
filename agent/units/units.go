// Package units holds the two quantities that must never be floats: in floats
// 0.7 + 0.1 - 0.2 falls under 0.6. Both read and write JSON as plain decimals.
package units

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

// Money is an amount in millionths of a US dollar.
type Money int64

// Dollar is one US dollar.
const Dollar Money = 1_000_000

// USD converts dollars to Money, to the nearest millionth.
func USD(dollars float64) Money { return Money(math.Round(dollars * float64(Dollar))) }

// Float returns the amount in dollars.
func (m Money) Float() float64 { return float64(m) / float64(Dollar) }

// String shows cents, and more digits only where cents would hide the amount.
func (m Money) String() string {
	switch {
	case m%(Dollar/100) == 0 || m >= Dollar:
		return fmt.Sprintf("$%.2f", m.Float())
	case m < Dollar/10_000:
		return fmt.Sprintf("$%.6f", m.Float())
	}
	return fmt.Sprintf("$%.4f", m.Float())
}

// MarshalJSON writes dollars.
func (m Money) MarshalJSON() ([]byte, error) { return decimal(m.Float()), nil }

// UnmarshalJSON reads dollars.
func (m *Money) UnmarshalJSON(data []byte) error { return scaled(data, Dollar, m) }

// Confidence is a value from 0 to 1, in hundredths.
type Confidence int64

// The bounds of a domain's confidence: 0.1 and 1.
const (
	LeastConfidence Confidence = 10
	Certain         Confidence = 100
)

// Float returns the confidence as a fraction.
func (c Confidence) Float() float64 { return float64(c) / float64(Certain) }

func (c Confidence) String() string { return fmt.Sprintf("%.2f", c.Float()) }

// MarshalJSON writes a fraction.
func (c Confidence) MarshalJSON() ([]byte, error) { return decimal(c.Float()), nil }

// UnmarshalJSON reads a fraction.
func (c *Confidence) UnmarshalJSON(data []byte) error { return scaled(data, Certain, c) }

func decimal(f float64) []byte { return strconv.AppendFloat(nil, f, 'f', -1, 64) }

// largest keeps sums of scaled values far from overflow.
const largest = 1e9

func scaled[T ~int64](data []byte, one T, into *T) error {
	var f *float64
	if err := json.Unmarshal(data, &f); err != nil || f == nil {
		return err
	}
	if math.Abs(*f) > largest {
		return fmt.Errorf("%g is too large: the most is %g", *f, largest)
	}
	*into = T(math.Round(*f * float64(one)))
	return nil
}
