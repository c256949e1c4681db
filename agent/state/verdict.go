package state

// Verdict is what the tests say of a commit. Only Green is success.
type Verdict string

// The verdicts.
const (
	Green   Verdict = "green"
	Red     Verdict = "red"     // the code is at fault
	Unknown Verdict = "unknown" // nobody can vouch for it
)
