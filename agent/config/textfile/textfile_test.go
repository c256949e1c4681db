package textfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryFormDecodes(t *testing.T) {
	for _, saved := range []string{"é\n", "é\r\n", "\ufeffé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		text, err := Decode([]byte(saved))
		require.NoError(t, err)
		assert.Equal(t, "é\n", text)
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9\n", "\ufeffcaf\xe9", "{\x00}\x00"} {
		_, err := Decode([]byte(saved))
		assert.ErrorContains(t, err, "save it as UTF-8")
	}
}

func TestReadTakesOnlySmallRegularFiles(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "large"), make([]byte, MaxSize+1), 0o600))
	for name, want := range map[string]string{".": "not a regular file", "pipe": "not a regular file", "large": "1 MiB"} {
		_, err := Read(filepath.Join(dir, name))
		assert.ErrorContains(t, err, want)
	}
	_, err := Read(filepath.Join(dir, "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
