package workspace

import "time"

// AgeSetup makes the last setup older.
func (w *Workspace) AgeSetup(by time.Duration) error {
	record := w.readRecord()
	record.At = record.At.Add(-by)
	return w.writeRecord(record)
}
