package plain

import "bytes"

// HeadTailBuffer is a writer that keeps the start and the end of a stream of any length.
type HeadTailBuffer struct {
	Head, Tail int // how many bytes of each to keep

	head, tail []byte
	total      int64
}

// Write never fails.
func (b *HeadTailBuffer) Write(p []byte) (int, error) {
	room := min(len(p), b.Head-len(b.head))
	b.head, b.tail, b.total = append(b.head, p[:room]...), append(b.tail, p[room:]...), b.total+int64(len(p))
	if len(b.tail) > 2*b.Tail { // twice, so that bytes are moved seldom
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-b.Tail:]...)
	}
	return len(p), nil
}

// Lost is the number of bytes between the two ends.
func (b *HeadTailBuffer) Lost() int64 { return max(b.total-int64(b.Head+b.Tail), 0) }

// Parts returns the two ends as they were cut.
func (b *HeadTailBuffer) Parts() (head, tail []byte) {
	return b.head, b.tail[max(len(b.tail)-b.Tail, 0):]
}

// String drops the lines that a cut went through, since half a secret would not be redacted.
func (b *HeadTailBuffer) String() string {
	head, tail := b.Parts()
	if b.Lost() == 0 {
		return string(head) + string(tail)
	}
	_, tail, _ = bytes.Cut(tail, []byte("\n"))
	return string(head[:bytes.LastIndexByte(head, '\n')+1]) + "[output left out]\n" + string(tail)
}
