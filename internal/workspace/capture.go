package workspace

import (
	"bytes"

	"github.com/ooda/ooda/internal/testrun"
)

// halfCapture is how much of each end of a command's output is kept.
const halfCapture = 16 << 20

// capture keeps the head and the tail of an output.
type capture struct {
	head, tail []byte
	clipped    bool
}

func (c *capture) Write(p []byte) (int, error) {
	room := min(len(p), halfCapture-len(c.head))
	c.head, c.tail = append(c.head, p[:room]...), append(c.tail, p[room:]...)
	if len(c.tail) > 2*halfCapture {
		c.tail, c.clipped = append(c.tail[:0], c.tail[len(c.tail)-halfCapture:]...), true
	}
	return len(p), nil
}

// String drops the lines that the cut went through, since half a secret would not be redacted.
func (c *capture) String() string {
	if !c.clipped {
		return string(c.head) + string(c.tail)
	}
	_, tail, _ := bytes.Cut(c.tail, []byte("\n"))
	return string(c.head[:bytes.LastIndexByte(c.head, '\n')+1]) + "[output left out]\n" + string(tail)
}

// readable redacts last, since colours may stand in the middle of a secret.
func (w *Workspace) readable(out *capture) string {
	return w.project.Scrub(testrun.Readable(out.String()))
}
