package tools

import (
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

	"github.com/google/renameio/v2"
)

const (
	maxInlineBytes = 64 << 10
	excerptBytes   = 12 << 10 // of the head, and of the tail
	// outputFolder is where saved output seems to the model to be.
	outputFolder = "@output/"
)

// LimitOutput makes any tool's output fit for the model: redacted, valid UTF-8 and
// not empty. Output over 64 KiB is saved under key, and the model gets its head,
// its tail and a name to give FileRead. Run does this itself; MCP results need it.
func (b Runner) LimitOutput(text, key string) (string, error) {
	text = b.clean(text)
	if strings.TrimSpace(text) == "" {
		return "(no output)", nil
	}
	if len(text) <= maxInlineBytes {
		return text, nil
	}
	name := outputName(key)
	if err := b.save(name, text); err != nil {
		return "", fmt.Errorf("save a tool's output: %w", err)
	}
	head, tail := boundary(text, excerptBytes), boundary(text, len(text)-excerptBytes)
	return fmt.Sprintf("%s\n[%d bytes left out. All %d lines are in %s%s: page with FileRead, or search with Grep.]\n%s",
		text[:head], tail-head, len(foldedLines(text)), outputFolder, name, text[tail:]), nil
}

func (b Runner) clean(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if b.Redact == nil {
		return text
	}
	return b.Redact(text)
}

func (b Runner) save(name, text string) error {
	if err := os.MkdirAll(b.OutputDir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(b.OutputDir, name), []byte(text), 0o600, renameio.WithStaticPermissions(0o600))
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
func (b Runner) runOnOutput(ctx context.Context, tool, name string, args arguments) (string, error) {
	if tool != fileRead && tool != grep {
		return "", errors.New(outputFolder + " holds saved output, which only FileRead and Grep can use")
	}
	if !savedName.MatchString(name) {
		return "", fs.ErrNotExist
	}
	data, err := os.ReadFile(filepath.Join(b.OutputDir, name))
	if err != nil {
		return "", err
	}
	lines := foldedLines(string(data))
	if tool == fileRead {
		return page(lines, args)
	}
	pattern, note := compileSearch(args.Pattern)
	found := &results{limit: maxMatches}
	search(ctx, pattern, outputFolder+name, lines, found)
	return note + found.String(), nil
}
