package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// After "pip install -e ." the user's Python imports the project from the user's
// working tree, whatever folder it runs in. Commands then get a virtual
// environment on top of it, with the same packages, that imports the checkout.

const pythonFolder = "python"

// editableFiles are those in site-packages through which installers point at a source tree.
var editableFiles = []string{"*.pth", "_*editable*.py"}

func (s *userSettings) redirectEditables(cache *os.Root, tools *toolchains) error {
	prefix := s.pythonPrefix(tools)
	sites, _ := filepath.Glob(filepath.Join(escapeGlob(prefix), "lib/python3.*[0-9t]/site-packages"))
	if s.project == "" || prefix == "" || len(sites) == 0 {
		return nil
	}
	site := sites[len(sites)-1]
	pointers, redirected := s.redirectedPointers(site, prefix)
	if !redirected {
		return nil
	}
	own, ownSite := filepath.Join(cache.Name(), pythonFolder), strings.TrimPrefix(site, prefix)
	base := readSettings(filepath.Join(prefix, "pyvenv.cfg"))
	files := map[string]string{
		"pyvenv.cfg": "home = " + cmp.Or(base["home"], filepath.Join(prefix, "bin")) +
			"\ninclude-system-site-packages = " + cmp.Or(base["include-system-site-packages"], "false") + "\n",
		filepath.Join(ownSite, "!host.pth"): site + "\n", // sorts first; a plain line does not load that folder's own .pth files
	}
	for name, text := range pointers {
		files[filepath.Join(ownSite, name)] = text
	}
	errs := []error{cache.RemoveAll(pythonFolder), cache.MkdirAll(pythonFolder+"/bin", 0o700), cache.MkdirAll(pythonFolder+ownSite, 0o700)}
	programs, _ := os.ReadDir(filepath.Join(prefix, "bin"))
	for _, entry := range programs {
		program := filepath.Join(prefix, "bin", entry.Name())
		if interpreter.MatchString(entry.Name()) {
			errs = append(errs, cache.Symlink(program, filepath.Join(pythonFolder, "bin", entry.Name())))
		} else if isPythonScript(program) {
			python := plain.ShellQuote(filepath.Join(own, "bin/python3"))
			files["bin/"+entry.Name()] = "#!/bin/sh\nexec " + python + " " + plain.ShellQuote(program) + " \"$@\"\n"
		}
	}
	for name, text := range files {
		errs = append(errs, cache.WriteFile(filepath.Join(pythonFolder, name), []byte(text), 0o700))
	}
	s.env["PATH"] = filepath.Join(own, "bin") + ":" + s.env["PATH"]
	if s.env["VIRTUAL_ENV"] != "" {
		s.env["VIRTUAL_ENV"] = own
	}
	return errors.Join(errs...)
}

var interpreter = regexp.MustCompile(`^python[\d.]*t?$`)

// pythonPrefix returns the installation or virtual environment of the first Python on the PATH.
func (s *userSettings) pythonPrefix(tools *toolchains) string {
	bin := filepath.Dir(lookPath(tools.path, "python3"))
	prefix := filepath.Dir(bin)
	if prefix == tools.env["PYENV_ROOT"] {
		chosen := append(strings.Split(s.env["PYENV_VERSION"], ":"), readLines(filepath.Join(s.checkout, ".python-version"))...)
		version := cmp.Or(append(chosen, readLines(filepath.Join(prefix, "version"))...)...)
		return filepath.Join(prefix, "versions", filepath.Clean("/"+version))
	}
	if filepath.Base(bin) != "bin" {
		return ""
	}
	return prefix
}

// redirectedPointers returns copies of the editableFiles that name the checkout
// in place of the project's folder, and whether any did name it.
func (s *userSettings) redirectedPointers(site, prefix string) (pointers map[string]string, redirected bool) {
	mention := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(s.project) + `(/[^'"\n]*|['"]|$)`)
	pointers = map[string]string{}
	for _, pattern := range editableFiles {
		paths, _ := filepath.Glob(filepath.Join(escapeGlob(site), pattern))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			pointers[filepath.Base(path)] = mention.ReplaceAllStringFunc(string(text), func(named string) string {
				if below(prefix)(named) { // the environment may itself lie in the project's folder
					return named
				}
				redirected = true
				return s.checkout + strings.TrimPrefix(named, s.project)
			})
		}
	}
	return pointers, redirected
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`).Replace

// isPythonScript knows both of pip's forms: a Python shebang, and one for sh whose second line runs Python.
func isPythonScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	first, rest, _ := bytes.Cut(start, []byte("\n"))
	return bytes.HasPrefix(first, []byte("#!")) && (bytes.Contains(first, []byte("python")) || bytes.HasPrefix(rest, []byte("'''exec'")))
}
