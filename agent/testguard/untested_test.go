package testguard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/diff"
)

func TestAltersCodeAlone(t *testing.T) {
	for _, c := range []struct {
		files []diff.File
		want  bool
	}{
		{[]diff.File{{Path: "cart.py"}, {Path: "README.md"}}, true},
		{[]diff.File{{Path: "cart.sh"}}, true},
		{[]diff.File{{Path: "README.md"}}, false},
		{[]diff.File{{Path: "cart.go"}, {Path: "cart_test.go"}}, false},
		{[]diff.File{{Path: "src/lib.rs", AddedLines: []string{"    #[test]"}}}, false},
		{[]diff.File{{Path: "cart.py", AddedLines: []string{"    >>> total(2, 3)"}}}, false},
	} {
		assert.Equal(t, c.want, AltersCodeAlone(c.files), c.files)
	}
}
