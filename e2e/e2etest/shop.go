package e2etest

import (
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

// The shop's one function, right and wrong.
const (
	Sound  = "total() { echo $(($1 + $2)); }\n"
	Broken = "total() { echo $(($1 - $2)); }\n"
)

// shopTests prints TAP as node:test does, so that it is counted, and needs nothing compiled.
const shopTests = `. ./cart.sh
n=0 failed=0
check() {
  n=$((n + 1))
  if [ "$2" = "$3" ]; then echo "ok $n - $1"; else echo "not ok $n - $1"; failed=$((failed + 1)); fi
}
echo "TAP version 13"
check adds "$(total 2 3)" 5
check zero "$(total 4 0)" 4
printf '1..%d\n# tests %d\n# suites 0\n# pass %d\n# fail %d\n# cancelled 0\n# skipped 0\n# todo 0\n# duration_ms 1\n' $n $n $((n - failed)) $failed
[ $failed = 0 ]
`

// Shop is a tiny project with two tests, which `sh test.sh` runs. With Broken, one fails.
func Shop(cart string) gittest.Files {
	return gittest.Files{"cart.sh": cart, "test.sh": shopTests, "README.md": "# Shop\n"}
}

// Fix is the model's edit that mends the Broken shop.
func Fix() llmtest.Reply {
	return llmtest.Use("FileEdit", map[string]string{"file_path": "cart.sh", "old_string": "$1 - $2", "new_string": "$1 + $2"})
}

// WriteFile is the model's call of FileWrite.
func WriteFile(path, content string) llmtest.Reply {
	return llmtest.Use("FileWrite", map[string]string{"file_path": path, "content": content})
}

// Bash is the model's call of Bash.
func Bash(command string) llmtest.Reply {
	return llmtest.Use("Bash", map[string]string{"command": command})
}

// Flaky fails the first run on each commit. It keeps count in Go's build cache, since little else outlives a run.
const Flaky = `warm="$GOCACHE/warm-$(git rev-parse HEAD)"; [ -f "$warm" ] || cold=1
mkdir -p "$GOCACHE"; : > "$warm"
total() { echo $(($1 + $2 + ${cold:-0} * $2)); }
`
