package state

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// lensAppliesFrom is the confidence from which an item changes behaviour.
const lensAppliesFrom units.Confidence = 60

// Lens is what a domain has learned. The zero value is base behaviour.
type Lens struct {
	Domain      string     `json:"domain"`
	LastUpdated time.Time  `json:"last_updated,omitzero"`
	Cycle       int        `json:"cycle"` // the last cycle counted, so that a retry counts once
	Focus       []LensItem `json:"focus_items"`
	Thresholds  []LensItem `json:"learned_thresholds"`
	Signals     []LensItem `json:"discovered_signals"`
	Deprecated  []LensItem `json:"deprecated_items"`
}

// LensItem is one thing learned, and how well it has held up.
type LensItem struct {
	Item       string           `json:"item"`
	Value      float64          `json:"value,omitempty"`
	Confidence units.Confidence `json:"confidence"`
}

// Applies reports whether the item is trusted enough to change behaviour.
func (i LensItem) Applies() bool { return i.Confidence >= lensAppliesFrom }

// List returns the list of a kind, or nil for an unknown kind.
func (l *Lens) List(kind LessonKind) *[]LensItem {
	switch kind {
	case Focus:
		return &l.Focus
	case Threshold:
		return &l.Thresholds
	case Signal:
		return &l.Signals
	}
	return nil
}

// Find returns an item, whether or not it applies yet.
func (l *Lens) Find(kind LessonKind, item string) (LensItem, bool) {
	if list := l.List(kind); list != nil {
		if at := slices.IndexFunc(*list, func(i LensItem) bool { return i.Item == item }); at >= 0 {
			return (*list)[at], true
		}
	}
	return LensItem{}, false
}
