package testrun

import (
	"embed"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

//go:embed hooks/*.sh hooks/*.cjs hooks/*.rb hooks/python/*.py
var hooks embed.FS

// Script wraps a test command so that each runner that it starts writes a
// report, also from behind make, npm or a pipe. The script's standard output
// belongs in Reader.Reports, and its standard error in Reader.Output.
func Script(command string) string {
	var script strings.Builder
	script.WriteString(`OODA_TEST_HOOKS="${TMPDIR:-/tmp}/.ooda-$$"
mkdir -p "$OODA_TEST_HOOKS/bin" "$OODA_TEST_HOOKS/python" "$OODA_TEST_HOOKS/reports" || exit
`)
	for _, name := range []string{"shim.sh", "report.cjs", "report.rb", "python/sitecustomize.py", "python/ooda_report.py"} {
		fmt.Fprintf(&script, "cat >\"$OODA_TEST_HOOKS/%s\" <<'OODA_END' || exit\n%sOODA_END\n", name, hook(name))
	}
	fmt.Fprintf(&script, "ooda_command=%s\n%s", plain.ShellQuote(command), hook("run.sh"))
	return script.String()
}

func hook(name string) []byte {
	text, _ := hooks.ReadFile("hooks/" + name) // it is embedded
	return text
}
