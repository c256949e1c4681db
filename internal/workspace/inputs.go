package workspace

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/internal/filetree"
	"github.com/ooda/ooda/internal/git"
)

// setupInputs is what a setup was seen to use of the tree. No list of commands
// could say: `npm ci` reads two files, or all of them if it runs a build.
type setupInputs struct {
	// All is set if it read git's history, or the file system does not record reads.
	All    bool
	Read   map[string]bool
	Copied map[string]bool
	Listed map[string]bool // has every folder
	// Editable is set if it installed a Python package as a link to the sources.
	Editable bool
}

var (
	gitHistory      = regexp.MustCompile(`^\.git/(index|packed-refs|refs/.*|objects/.*)$`)
	editableInstall = regexp.MustCompile(`"editable":\s*true`)
	// notBuilt are files of which an editable install takes only metadata.
	notBuilt = []string{".py", ".pyi", ".md", ".rst", ".txt"}
)

// observeReads must come straight after setup, before we read the tree ourselves.
func (w *Workspace) observeReads(before *filetree.Node) (in setupInputs) {
	in.Read, in.Listed = before.Reads(w.Dir())
	in.All = !filetree.RecordsReads(w.slotDir)
	for name := range in.Read {
		in.All = in.All || gitHistory.MatchString(name)
	}
	const installs = "{,*/,*/*/}{.venv,venv}/lib/*/site-packages/*.dist-info/direct_url.json"
	w.eachText(installs, func(_, text string) { in.Editable = in.Editable || editableInstall.MatchString(text) })
	return in
}

// uses reports whether setup could have come out differently for a change of one path.
func (in setupInputs) uses(change git.ChangedPath) bool {
	if in.All || in.Read[change.Path] || in.Copied[change.Path] {
		return true
	}
	for dir := path.Dir(change.Path); !change.Modified; dir = path.Dir(dir) {
		if listed, existed := in.Listed[dir]; existed || dir == "." {
			return listed
		}
	}
	return false
}

// changedInputs names what stands between a recorded setup and its serving commit too.
// For a patch that setup may not see with the network, it passes over what an
// editable install reads only for metadata, since pip cannot run again without one.
func (w *Workspace) changedInputs(ctx context.Context, record *setupRecord, commit string, offline bool) (names []string, err error) {
	changes, err := w.ChangedPaths(ctx, record.Commit, commit)
	if err != nil {
		return nil, err
	}
	command, in := w.commands.Setup, record.Inputs
	// Setup may only have asked whether a manifest, or a file that it names, is there.
	words := strings.Fields(strings.ReplaceAll(command, "./", ""))
	for _, c := range changes {
		metadataOnly := offline && in.Editable && !in.Copied[c.Path] && slices.Contains(notBuilt, path.Ext(c.Path))
		switch {
		case c.Submodule, path.Base(c.Path) == ".gitattributes": // these change other files too
		case command == "":
			continue
		case safety.IsManifest(c.Path), slices.Contains(words, c.Path), record.Tree.Touched(c.Path):
		case metadataOnly || !in.uses(c):
			continue
		}
		names = append(names, c.Path)
	}
	if len(changes) == 0 && in.All && record.Commit != commit {
		names = []string{"the history"}
	}
	return names, nil
}
