package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/store"
)

// outputFolder is where saved output seems to the model to be.
const outputFolder = "@output/"

// maxExcerptBytes bounds the head and the tail together. Most of a long output is noise, and each later call pays for it.
const maxExcerptBytes = 12 << 10

// LimitOutput makes any tool's output fit for the model: redacted, valid UTF-8 and
// not empty. Output over Room is saved under key, and the model gets its head,
// its tail and a name to give FileRead. Run does this itself; MCP results need it.
func (r Runner) LimitOutput(text, key string) (string, error) {
	text = r.clean(text)
	if strings.TrimSpace(text) == "" {
		return "(no output)", nil
	}
	if len(text) <= r.Room {
		return text, nil
	}
	name := outputName(key)
	if err := store.WriteFile(filepath.Join(r.OutputDir, name), []byte(text)); err != nil {
		return "", fmt.Errorf("save a tool's output: %w", err)
	}
	excerpt := min(r.Room-noteBytes, maxExcerptBytes) / 2
	head, tail := boundary(text, excerpt), boundary(text, len(text)-excerpt)
	return fmt.Sprintf("%s\n[%d bytes left out. All %d lines are in %s%s: page with FileRead, or search with Grep.]\n%s",
		text[:head], tail-head, len(foldedLines(text)), outputFolder, name, text[tail:]), nil
}

func (r Runner) clean(text string) string {
	return r.Redact(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
}

var savedName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,80}\.out$`)

func outputName(key string) string {
	if savedName.MatchString(key + ".out") {
		return key + ".out"
	}
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x.out", sum[:8])
}

// boundary moves an offset back to the start of a character.
func boundary(text string, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// foldedLines breaks long lines up, so that paging reaches every byte.
func foldedLines(text string) []string {
	var lines []string
	for _, line := range splitLines(text) {
		for len(line) > maxLineBytes {
			at := max(1, boundary(line, maxLineBytes))
			lines, line = append(lines, line[:at]), line[at:]
		}
		lines = append(lines, line)
	}
	return lines
}

// runOnOutput runs FileRead or Grep on saved output.
func (r Runner) runOnOutput(ctx context.Context, tool, name string, args arguments) (string, error) {
	if tool != fileRead && tool != grep {
		return "", errors.New(outputFolder + " holds saved output, which only FileRead and Grep can use")
	}
	if !savedName.MatchString(name) {
		return "", fs.ErrNotExist
	}
	data, err := os.ReadFile(filepath.Join(r.OutputDir, name))
	if err != nil {
		return "", err
	}
	lines := foldedLines(string(data))
	if tool == fileRead {
		return r.page(lines, args)
	}
	pattern, note := compileSearch(args.Pattern)
	found := r.results(maxMatches)
	search{pattern, int(args.Context), found}.in(ctx, outputFolder+name, lines)
	return note + found.String(), nil
}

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
