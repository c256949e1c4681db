package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/testrun"
)

var (
	variableName = regexp.MustCompile(`\b[A-Z][A-Z0-9_]{2,}\b`)
	notFound     = regexp.MustCompile(`(?i)cannot find|no module named|is not installed|no such file|does not exist|ENOENT|(failed to|could not|cannot) (resolve|load|read)`)
	// fileName needs a dot or a slash, or any word would be one.
	fileName = regexp.MustCompile(`[\w@+-]*[./][\w@+./-]*\w`)
)

const (
	advisedNameBytes = 80
	askTimeout       = time.Minute
	// inEveryPanic is named by Rust itself, whatever the test needs.
	inEveryPanic = "RUST_BACKTRACE"
)

// adviseOfMissing marks the failures whose error names a variable or a git-ignored
// file that the operator has and the sandbox lacks. Neither is ever handed over to find out.
func (w *Workspace) adviseOfMissing(ctx context.Context, failures testrun.Failures) {
	ignored := sync.OnceValue(func() []string {
		repo, err := git.Open(ctx, w.project.ProjectDir)
		if err != nil {
			return nil
		}
		names, _ := repo.Ignored(ctx) // without them there is only less advice
		return names
	})
	lacks := map[string]bool{}
	for i := range failures {
		f := &failures[i]
		if said := f.Error + "\n" + f.Advice; notFound.MatchString(said) {
			if advice := w.adviceOnOutside(said); advice != "" {
				f.Advice = advice + "."
			}
		}
		for _, name := range fileName.FindAllString(f.Error, -1) {
			if file := w.missingFile(name, ignored()); f.Advice == "" && file != "" {
				f.Advice = fmt.Sprintf("The tests need %s, which git ignores, so no fresh clone has it. Make it in setup_command, or pass its settings in sandbox.env.",
					plain.Line(file, advisedNameBytes))
			}
		}
		for _, name := range variableName.FindAllString(f.Error, -1) {
			if _, asked := lacks[name]; !asked && os.Getenv(name) != "" && name != inEveryPanic {
				unset, err := w.Shell(ctx, `[ -z "${`+name+`+set}" ]`, ShellOptions{Timeout: askTimeout})
				lacks[name] = err == nil && unset.ExitCode == 0
			}
			if f.Advice == "" && lacks[name] {
				f.Advice = fmt.Sprintf("The tests need the variable %s, which you have and the sandbox does not pass on. List it in sandbox.env.", plain.Line(name, advisedNameBytes))
			}
		}
	}
}

// missingFile returns the ignored file of the operator's that a name in an error may stand for, if the
// tree lacks it. The name may start from any folder, since that of the test is not known.
func (w *Workspace) missingFile(name string, ignored []string) string {
	name = strings.TrimPrefix(path.Clean("/"+name), "/")
	for _, entry := range ignored {
		file := strings.TrimSuffix(entry, "/")
		if folder := path.Base(entry) + "/"; file != entry && strings.Contains("/"+name, "/"+folder) {
			_, inside, _ := strings.Cut(name, folder)
			file = entry + inside
		}
		if strings.HasSuffix("/"+file, "/"+name) && exists(filepath.Join(w.project.ProjectDir, file)) && !exists(filepath.Join(w.Dir(), file)) {
			return file
		}
	}
	return ""
}
