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
	keptMerges      = 16
	keptCheckpoints = 5
	keptKeys        = 40
	keptLines       = 8

	nameBytes    = 64
	TitleBytes   = 120
	DetailBytes  = 400
	taskBytes    = 2000
	allTaskBytes = 12 << 10 // of the open tasks together, as JSON
)

// room bounds a list by its items and by its size as JSON. Ordinary texts meet the count first.
type room struct{ items, bytes int }

var (
	alertRoom       = room{40, 10 << 10}
	cascadeRoom     = room{20, 3 << 10}
	memoRoom        = room{10, 3 << 10}
	outboxRoom      = room{20, 5 << 10}
	noteRoom        = room{10, 3 << 10}
	rejectionRoom   = room{3, 550}
	endedActionRoom = room{20, 7 << 10}
	endedChangeRoom = room{5, 10 << 10}
	logRoom         = room{3, 16 << 10} // the folder has the long log
)

// fitting returns how many of the items, taken in order, fit. The first always does.
func fitting[T any](list []T, r room) int {
	size := 0
	for i, item := range list {
		if size += jsonSize(item) + len(","); i > 0 && (i == r.items || size > r.bytes) {
			return i
		}
	}
	return len(list)
}

// foremost returns the start of a list, as far as it fits.
func foremost[T any](list []T, r room) []T { return list[:fitting(list, r)] }

// newest returns the end of a list, as far as it fits.
func newest[T any](list []T, r room) []T {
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
