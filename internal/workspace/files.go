package workspace

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/internal/testrun"
)

const (
	maxSourceBytes = 1 << 20 // that are read of a manifest or a test

	// usualReports is where Maven, Gradle and most reporters write JUnit XML.
	usualReports = "{{,*/}target/surefire-reports/TEST-*.xml,{,*/}build/test-results/*/*.xml,test-results/*.xml,junit*.xml,report.xml,test-results.xml}"
	// moduleReports is those of Maven and Gradle at any depth, which takes a walk of the whole tree.
	moduleReports = "**/{target/surefire-reports/TEST-*.xml,build/test-results/*/*.xml}"
	manifests     = "{,*/,*/*/}{package.json,pyproject.toml,setup.py,setup.cfg,tox.ini,Pipfile,*requirements*.txt,requirements/*.txt}"
)

// treeFS reads a tree that commands have written to: no link leads out of it, and no pipe blocks.
type treeFS struct{ root *os.Root }

func (t treeFS) Open(name string) (fs.File, error) {
	return t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// withFS lets use read a folder that commands have written to.
func withFS(dir string, use func(fs.FS) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return use(treeFS{root})
}

// eachFile calls visit for each regular file that matches. What cannot be read counts as absent.
func (w *Workspace) eachFile(pattern string, visit func(name string, info fs.FileInfo, content io.Reader)) {
	_ = withFS(w.Dir(), func(files fs.FS) error {
		names, err := doublestar.Glob(files, strings.TrimPrefix(pattern, "./"), doublestar.WithNoFollow())
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			file, err := files.Open(name)
			if err != nil {
				continue
			}
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				visit(name, info, file)
			}
			_ = file.Close()
		}
		return err
	})
}

// eachText is eachFile for the start of each file's text.
func (w *Workspace) eachText(pattern string, visit func(name, text string)) {
	w.eachFile(pattern, func(name string, _ fs.FileInfo, content io.Reader) {
		data, _ := io.ReadAll(io.LimitReader(content, maxSourceBytes))
		visit(name, string(data))
	})
}

var (
	jvmBuild = regexp.MustCompile(`\b(mvn|gradle)w?\b`)
	// copiedReport matches a report that is some test's data, which the build has copied.
	copiedReport = regexp.MustCompile(`(^|/)(target|build/resources)/.*(target/surefire-reports|build/test-results)/`)
)

func (w *Workspace) reportPattern() string {
	usual := usualReports
	if jvmBuild.MatchString(w.commands.Test) {
		usual = "{" + usualReports + "," + moduleReports + "}"
	}
	return cmp.Or(w.project.Config.TestJUnitXML, usual)
}

// junitFiles notes the reports that are there already.
func (w *Workspace) junitFiles() map[string]time.Time {
	written := map[string]time.Time{}
	w.eachFile(w.reportPattern(), func(name string, info fs.FileInfo, _ io.Reader) { written[name] = info.ModTime() })
	return written
}

// readJUnit hands on the reports that were written since.
func (w *Workspace) readJUnit(reader *testrun.Reader, stale map[string]time.Time) {
	expected, found := w.project.Config.TestJUnitXML, false
	w.eachFile(w.reportPattern(), func(name string, info fs.FileInfo, content io.Reader) {
		if !info.ModTime().Equal(stale[name]) && (expected != "" || !copiedReport.MatchString(name)) {
			found = true
			reader.JUnit(name, content, expected != "")
		}
	})
	if expected != "" && !found {
		reader.MissJUnit(expected)
	}
}

// holds reports whether a file that matches the pattern holds some words.
func (w *Workspace) holds(pattern, words string) (found bool) {
	w.eachText(pattern, func(_, text string) { found = found || strings.Contains(text, words) })
	return found
}

// ownName matches the lines of a manifest that name the project's own code.
var ownName = regexp.MustCompile(`(?m)^\s*"?(name|packages|py[_-]modules|source|keywords)"?\s*[=:].*$`)

// declares reports whether a module is one that setup should have installed: a
// dependency in a manifest, or the project's own package under src.
func (w *Workspace) declares(module string) (found bool) {
	name := strings.ReplaceAll(regexp.QuoteMeta(module), "_", "[-_]")
	dependency, err := regexp.Compile(`(?im)(^|["'])\s*(py|python-)?` + name + `(["'\[]|\s*([<>=~!;]|$))`)
	if err != nil {
		return false
	}
	w.eachText(manifests, func(file, text string) {
		found = found || !strings.Contains(file, "node_modules/") && dependency.MatchString(ownName.ReplaceAllString(text, ""))
	})
	w.eachFile("src/"+module+"/__init__.py", func(string, fs.FileInfo, io.Reader) { found = true })
	return found
}

// watch notes some files of the tree, and returns a function that names those written since.
func (w *Workspace) watch(names []string) (written func() []string) {
	modified := func(name string) (at time.Time) {
		if info, err := os.Lstat(filepath.Join(w.Dir(), name)); err == nil {
			at = info.ModTime()
		}
		return at
	}
	before := map[string]time.Time{}
	for _, name := range names {
		before[name] = modified(name)
	}
	return func() []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return modified(name).Equal(before[name]) })
	}
}
