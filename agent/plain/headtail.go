package plain

import "bytes"

// HeadTailBuffer is a writer that keeps the start and the end of a stream of any length.
type HeadTailBuffer struct {
	Head, Tail int // how many bytes of each to keep

	head, tail []byte
	total      int64
}

// Write never fails.
func (e *HeadTailBuffer) Write(p []byte) (int, error) {
	room := min(len(p), e.Head-len(e.head))
	e.head, e.tail, e.total = append(e.head, p[:room]...), append(e.tail, p[room:]...), e.total+int64(len(p))
	if len(e.tail) > 2*e.Tail { // twice, so that bytes are moved seldom
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.Tail:]...)
	}
	return len(p), nil
}

// Lost is the number of bytes between the two ends.
func (e *HeadTailBuffer) Lost() int64 { return max(e.total-int64(e.Head+e.Tail), 0) }

// Parts returns the two ends as they were cut.
func (e *HeadTailBuffer) Parts() (head, tail []byte) {
	return e.head, e.tail[max(len(e.tail)-e.Tail, 0):]
}

// String drops the lines that a cut went through, since half a secret would not be redacted.
func (e *HeadTailBuffer) String() string {
	head, tail := e.Parts()
	if e.Lost() == 0 {
		return string(head) + string(tail)
	}
	_, tail, _ = bytes.Cut(tail, []byte("\n"))
	return string(head[:bytes.LastIndexByte(head, '\n')+1]) + "[output left out]\n" + string(tail)
}
