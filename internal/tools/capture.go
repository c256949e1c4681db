package tools

import (
	"bytes"
	"fmt"

	"github.com/ooda/ooda/agent/plain"
)

const (
	keptHeadBytes = 6 << 20
	keptTailBytes = 2 << 20
)

// kept is the output of a command, or the start and the end of an endless one.
func kept(output *plain.HeadTailBuffer) string {
	if output.Lost() == 0 {
		return output.String()
	}
	// Cut between lines where there are any, so that no half of a secret escapes redaction.
	head, tail := output.Parts()
	total := output.Lost() + int64(len(head)+len(tail))
	if i := bytes.LastIndexByte(head, '\n'); i > keptHeadBytes/2 {
		head = head[:i]
	}
	if i := bytes.IndexByte(tail, '\n'); i < keptTailBytes/2 {
		tail = tail[i+1:]
	}
	return fmt.Sprintf("%s\n[%d bytes were not kept]\n%s", head, total-int64(len(head)+len(tail)), tail)
}
