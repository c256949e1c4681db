package workspace

import "github.com/ooda/ooda/agent/plain"

// Outage returns the line near the end of a failed command's log that tells of a lost network, or "".
func Outage(log string) string { return lostNetwork.FindString(plain.Tail(log, 4*maxSetupTail)) }
