package tools

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f *fixture) shellPrints(output string, code int, timedOut bool) string {
	f.Shell = func(_ context.Context, _ string, _ time.Duration, w io.Writer) (int, bool, error) {
		_, err := io.Copy(w, struct{ io.Reader }{strings.NewReader(output)})
		return code, timedOut, err
	}
	return f.run(bash, args{"command": "make"})
}

func TestShellResults(t *testing.T) {
	f := newFixture(t, nil)
	assert.Equal(t, "[exit code 0]", f.shellPrints("", 0, false))
	assert.Equal(t, "bad \uFFFD\n[exit code 2]", f.shellPrints("bad \xff", 2, false))
	assert.Equal(t, "partial\n[the command ran out of time and was stopped after 1m0s]", f.shellPrints("partial\n", -1, true))
	assert.NoDirExists(t, f.OutputDir)

	broken := errors.New("no sandbox")
	f.Shell = func(context.Context, string, time.Duration, io.Writer) (int, bool, error) { return 0, false, broken }
	_, err := f.Run(t.Context(), callOf(bash, args{"command": "make"}), "k")
	require.ErrorIs(t, err, broken)
}

func TestLongOutputIsSavedWhole(t *testing.T) {
	for shift := range 3 { // one of these puts a character across each cut
		f := newFixture(t, nil)
		f.Redact = strings.NewReplacer("marked", "***").Replace
		pad, ticks := strings.Repeat("x", shift), strings.Repeat("✓", 500_000)
		output := "start" + pad + ticks + "\nmiddle marked\n" + ticks + pad + "\nFAIL: TestLast\n"
		text := f.shellPrints(output, 1, false)
		assert.True(t, strings.HasPrefix(text, "start"))
		assert.True(t, strings.HasSuffix(text, "FAIL: TestLast\n[exit code 1]"))
		assert.Contains(t, text, "@output/call-1.out")

		file := filepath.Join(f.OutputDir, "call-1.out")
		saved, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.True(t, f.Redact(output)+"[exit code 1]" == string(saved))
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode())

		assert.Equal(t, "@output/call-1.out:1203:middle ***", f.run(grep, args{"pattern": "middle", "path": "@output/call-1.out"}))
		assert.Contains(t, f.run(fileRead, args{"file_path": "@output/call-1.out", "offset": 1203}), "middle ***\n1204\t✓")
	}
}

func TestEndlessOutputIsBounded(t *testing.T) {
	f := newFixture(t, nil)
	assert.Contains(t, f.shellPrints(strings.Repeat("a line of a long log\n", 1<<20)+"last\n", 0, false), "last\n")
	saved, err := os.ReadFile(filepath.Join(f.OutputDir, "call-1.out"))
	require.NoError(t, err)
	assert.Less(t, len(saved), keptHeadBytes+keptTailBytes+100)
	assert.True(t, strings.Contains(string(saved), "bytes were not kept]\na line"))
}

func TestSavedOutputIsNoWayOut(t *testing.T) {
	f := newFixture(t, map[string]string{"../output/transcript.json": "marked"})
	_, err := f.LimitOutput(strings.Repeat("x", f.Room+1), "../escape")
	require.NoError(t, err)
	assert.NoFileExists(t, f.path("../escape.out"))
	for _, name := range []string{"@output/transcript.json", "@output/../../output/transcript.json", "@output/none.out"} {
		assert.Contains(t, f.run(fileRead, args{"file_path": name}), "Error:")
	}
	assert.Contains(t, f.run(fileWrite, args{"file_path": "@output/x.out", "content": "x"}), "Error:")
}

func TestACallCanOnlyShortenTheTimeout(t *testing.T) {
	f := newFixture(t, nil)
	for asked, want := range map[int]time.Duration{0: time.Minute, -1: time.Minute, 5: 5 * time.Second, 120_000: time.Minute} {
		var got time.Duration
		f.Shell = func(_ context.Context, _ string, timeout time.Duration, _ io.Writer) (int, bool, error) {
			got = timeout
			return 0, false, nil
		}
		f.run(bash, args{"command": "make", "timeout": asked})
		assert.Equal(t, want, got)
	}
}
