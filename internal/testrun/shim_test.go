package testrun_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

func TestAVersionManagerMayFallBackToTheSystemsProgram(t *testing.T) {
	// As pyenv does with "system", and mise with no version. It counts, so that a loop ends.
	const manager = `#!/bin/sh
[ ${#TURNS} -lt 5 ] || exit 99
export TURNS=x$TURNS
exec "$(PATH=${PATH%%"${0%/*}:"*}${PATH#*"${0%/*}:"} command -v "${0##*/}")" "$@"
`
	p := newProject(t, "sh", files{})
	for dir, text := range map[string]string{"shims": manager, "system": "#!/bin/sh\necho \"system $*\"\n"} {
		require.NoError(t, os.Mkdir(filepath.Join(p.dir, dir), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(p.dir, dir, "text"), []byte(text), 0o600))
	}
	// Another process makes the programs, since one that we had open for writing could be busy.
	p.want("for d in shims system; do cp $d/text $d/python3 && chmod +x $d/python3; done", state.Green)
	p.env = append(p.env, "PATH="+p.dir+"/shims:"+p.dir+"/system:"+os.Getenv("PATH"))
	p.want("python3 a.py && python3 b.py", state.Green)
	require.Contains(t, p.log.String(), "system a.py\nsystem b.py\n")
}

func TestAPinnedVersionThatIsNotInstalledIsNamed(t *testing.T) {
	p := newProject(t, "sh", files{})
	result := p.run("echo 'mise ERROR Failed to install core:python@3.13.1: Read-only file system (os error 30)'; false")
	require.Regexp(t, `A pinned version is not installed .*python@3.13.1`, result.Doubt())
}
