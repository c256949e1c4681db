package engine

import (
	"encoding/json"
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
)

// The caps that keep a state with every list full under 256 KiB. What the rules
// depend on is capped by count, and its texts are clipped.
const (
	maxDomains      = config.MaxDomains
	MaxPending      = 20
	maxOpenChanges  = 10
	maxBars         = 500
	MaxPicks        = 50
	MaxLensItems    = 50
	keptMerges      = 12
	keptCheckpoints = 5
	keptEntries     = 64 // that wait for a disk that cannot be written
	keptLines       = 8

	nameBytes    = 64
	TitleBytes   = 120
	DetailBytes  = 400
	taskBytes    = 2000
	allTaskBytes = 12 << 10 // of the open tasks together, as JSON
)

// sizeLimit bounds a list by its items and by its size as JSON. Ordinary texts meet the count first.
type sizeLimit struct{ items, bytes int }

var (
	alertLimit       = sizeLimit{40, 8 << 10}
	cascadeLimit     = sizeLimit{20, 2 << 10}
	memoLimit        = sizeLimit{10, 2 << 10}
	outboxLimit      = sizeLimit{20, 5 << 10}
	noteLimit        = sizeLimit{20, 4 << 10}
	rejectionLimit   = sizeLimit{3, 550}
	endedActionLimit = sizeLimit{20, 4 << 10}
	endedChangeLimit = sizeLimit{5, 10 << 10}
	failingLimit     = sizeLimit{8, 2 << 10}
	flakyLimit       = sizeLimit{20, 2 << 10}
	logLimit         = sizeLimit{3, 16 << 10} // the folder has the long log
)

// fitting returns how many of the items, taken in order, fit. The first always does.
func fitting[T any](list []T, r sizeLimit) int {
	size := 0
	for i, item := range list {
		if size += jsonSize(item) + len(","); i > 0 && (i == r.items || size > r.bytes) {
			return i
		}
	}
	return len(list)
}

// firstFitting returns the start of a list, as far as it fits.
func firstFitting[T any](list []T, r sizeLimit) []T { return list[:fitting(list, r)] }

// lastFitting returns the end of a list, as far as it fits.
func lastFitting[T any](list []T, r sizeLimit) []T {
	backward := slices.Clone(list)
	slices.Reverse(backward)
	return list[len(list)-fitting(backward, r):]
}

// push appends to a list that keeps only its newest items.
func push[T any](list []T, item T, limit int) []T {
	list = append(list, item)
	return list[max(len(list)-limit, 0):]
}

// lines returns the first texts of a list, each clipped.
func lines(texts []string, limit, bytes int) []string {
	var kept []string
	for _, text := range texts[:min(len(texts), limit)] {
		kept = append(kept, plain.JSONLine(text, bytes))
	}
	return kept
}

//workflowcheck:ignore encoding JSON is deterministic
func jsonSize[T any](value T) int {
	data, _ := json.Marshal(value) // the state's types always encode
	return len(data)
}
