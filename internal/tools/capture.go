package tools

import (
	"bytes"
	"fmt"
	"sync"
)

const (
	keptHeadBytes = 6 << 20
	keptTailBytes = 2 << 20
)

// capture collects a command's output. Of an endless one it keeps the start and the end.
type capture struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	room := min(len(p), keptHeadBytes-len(c.head))
	c.head = append(c.head, p[:room]...)
	if c.tail = append(c.tail, p[room:]...); len(c.tail) > 2*keptTailBytes {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-keptTailBytes:])]
	}
	return len(p), nil
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total <= keptHeadBytes+keptTailBytes {
		return string(c.head) + string(c.tail)
	}
	// Cut between lines where there are any, so that no half of a secret escapes redaction.
	head, tail := c.head, c.tail[len(c.tail)-keptTailBytes:]
	if i := bytes.LastIndexByte(head, '\n'); i > keptHeadBytes/2 {
		head = head[:i]
	}
	if i := bytes.IndexByte(tail, '\n'); i < keptTailBytes/2 {
		tail = tail[i+1:]
	}
	return fmt.Sprintf("%s\n[%d bytes were not kept]\n%s", head, c.total-int64(len(head)+len(tail)), tail)
}
