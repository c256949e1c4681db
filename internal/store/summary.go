package store

import (
	"encoding/json"
	"os"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// summaryFile spares a list of a thousand projects the decoding of a thousand
// snapshots. It is only a cache, so it is written in place and never synced.
const summaryFile = "evolve/summary.json"

func (h Home) saveSummary(s *state.State) {
	data, _ := json.Marshal(engine.SummaryOf(s, time.Now())) // it is plain data
	_ = os.WriteFile(h.Path(summaryFile), data, 0o600)
}

// Summary sums up the snapshot.
func (h Home) Summary() (engine.Summary, error) {
	snapshot, noSnapshot := os.Stat(h.SnapshotPath())
	cached, noCache := os.Stat(h.Path(summaryFile))
	if noSnapshot == nil && noCache == nil && !cached.ModTime().Before(snapshot.ModTime()) {
		if summary, found, _ := ReadJSON[engine.Summary](h.Path(summaryFile)); found {
			return summary, nil
		}
	}
	s, _, err := h.Load()
	return engine.SummaryOf(&s, time.Now()), err
}
