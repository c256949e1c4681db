package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const pathManifests = "{,*/,*/*/}{package.json,pyproject.toml,Pipfile,*requirements*.txt,go.mod,go.work,Cargo.toml,Gemfile}"

// pathDependency matches a dependency on a folder higher up, as npm, pip, uv, Poetry, Cargo, Bundler and Go write it.
var pathDependency = regexp.MustCompile(`(?m)(?:"([@\w./-]+)"\s*:\s*"(?:file:|link:|portal:)?|\bpath\s*[=:]\s*["']|=>\s*|^\s*(?:-e\s+|use\s+)?)(\.\./[\w@./-]+)`)

// adviceOnOutside explains an error that names a dependency whose folder lies outside the repository, or returns "".
func (w *Workspace) adviceOnOutside(errorText string) (advice string) {
	named := func(name string) bool {
		return strings.Trim(name, ".") != "" && regexp.MustCompile(`(^|[^\w-])`+regexp.QuoteMeta(name)+`($|[^\w-])`).MatchString(errorText)
	}
	w.eachText(pathManifests, func(file, text string) {
		if advice != "" || strings.Contains(file, "node_modules/") {
			return
		}
		for _, m := range pathDependency.FindAllStringSubmatch(text, -1) {
			if dir := path.Join(path.Dir(file), m[2]); !filepath.IsLocal(dir) && (named(m[1]) || named(path.Base(dir))) {
				advice = fmt.Sprintf("The project depends on %s, outside the repository, so no fresh clone has it. "+
					"List that folder in sandbox.read_paths, and have setup_command install it by its full path", plain.Line(dir, advisedNameBytes))
			}
		}
	})
	return advice
}
