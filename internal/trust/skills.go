package trust

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
)

// SkillsFolder holds the operator's skills, a folder each.
const SkillsFolder = "skills"

// Skill is a folder of the operator's with a SKILL.md.
type Skill struct {
	Name     string
	Contract contracts.Contract
	Err      error // why it is invalid
	// Unaccepted marks a tracked skill of which no content has been accepted. It never runs.
	Unaccepted bool

	folder  string
	tracked Files    // as accepted
	own     []string // the folder's entries that git does not track
}

func (l loader) loadSkills(ctx context.Context, f *InForce) {
	items := map[string]item{}
	entries, _ := os.ReadDir(filepath.Join(l.Tree, SkillsFolder)) // most projects have none
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(l.Tree, SkillsFolder, entry.Name(), contracts.FileName)); err == nil {
			skill, it := l.loadSkill(ctx, entry.Name())
			f.Skills, items[skill.Name] = append(f.Skills, skill), it
		}
	}
	for _, name := range enabled(f.Config, f.Skills) {
		it := items[name]
		if f.items = append(f.items, it); !it.trusted {
			f.Unaccepted = append(f.Unaccepted, it.path)
		}
	}
}

func (l loader) loadSkill(ctx context.Context, name string) (Skill, item) {
	it := item{key: "skill." + name, path: path.Join(SkillsFolder, name), files: Files{}}
	skill := Skill{Name: name, folder: filepath.Join(l.Tree, it.path)}
	skill.Contract, skill.Err = store.LoadContract(skill.folder)
	if it.tracked = git.Tracks(ctx, l.Tree, it.path); !it.tracked && !git.Tracks(ctx, l.Tree, path.Join(it.path, contracts.FileName)) {
		it.trusted = true
		return skill, it
	}
	it.tracked = true
	entries, _ := os.ReadDir(skill.folder)
	for _, entry := range entries {
		if file := path.Join(it.path, entry.Name()); git.Tracks(ctx, l.Tree, file) {
			it.err = errors.Join(it.err, it.files.add(l.Tree, file))
		} else {
			skill.own = append(skill.own, entry.Name())
		}
	}
	if file, tracked := it.files[path.Join(it.path, contracts.FileName)]; tracked && file.Link != "" {
		it.err = errors.New(contracts.FileName + " is a link, and only a file can be accepted")
	}
	if skill.tracked = it.files; !l.acceptAll {
		skill.tracked = recordOf(l.Place, it.key, accepted).read()
	}
	it.trusted, skill.Unaccepted = it.err == nil && it.files.equal(skill.tracked), len(skill.tracked) == 0
	if contract, tracked := skill.tracked[path.Join(it.path, contracts.FileName)]; tracked {
		skill.Contract, skill.Err = contracts.Parse(name, contract.Data)
	} else if !slices.Contains(skill.own, contracts.FileName) {
		skill.Unaccepted = true
	}
	if it.err != nil && (skill.Unaccepted || l.acceptAll) {
		skill.Err = it.err
	}
	return skill, it
}

// Enabled returns the operator's skills that can come to run.
func (f InForce) Enabled() []Skill {
	names := enabled(f.Config, f.Skills)
	return slices.DeleteFunc(slices.Clone(f.Skills), func(s Skill) bool { return !slices.Contains(names, s.Name) })
}

// enabled returns the skills that the allowlist admits and a domain runs, itself or through others.
func enabled(cfg config.Config, skills []Skill) (names []string) {
	var used []string
	for _, domain := range cfg.Domains {
		used = append(append(used, domain.PrimarySkill), domain.Chain...)
	}
	for i := 0; i < len(used); i++ {
		at := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == used[i] })
		allowed := len(cfg.Safety.SkillAllowlist) == 0 || slices.Contains(cfg.Safety.SkillAllowlist, used[i])
		builtIn := used[i] == engine.UpdateDeps || slices.Contains(config.Default().Safety.SkillAllowlist, used[i]) // which no folder can replace
		if at < 0 || !allowed || builtIn || slices.Contains(names, used[i]) {
			continue
		}
		names = append(names, used[i])
		for _, trigger := range skills[at].Contract.Triggers {
			used = append(used, trigger.Target)
		}
	}
	slices.Sort(names)
	return names
}

// Folders returns the folder that the skill runs from, and then any other that it must be able to read.
// Of a tracked skill that is a copy of the accepted files, made in scratch, which no change of branch can alter.
func (s Skill) Folders(scratch string) ([]string, error) {
	original, err := filepath.EvalSymlinks(s.folder)
	if err != nil || len(s.tracked) == 0 {
		return []string{original}, err
	}
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	for name, file := range s.tracked {
		name = strings.TrimPrefix(name, path.Join(SkillsFolder, s.Name)+"/")
		switch err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o700)); {
		case file.Link != "":
			err = errors.Join(err, root.Symlink(file.Link, name))
		case file.Executable:
			err = errors.Join(err, root.WriteFile(name, file.Data, 0o700))
		default:
			err = errors.Join(err, root.WriteFile(name, file.Data, 0o600))
		}
	}
	if len(s.own) == 0 {
		return []string{scratch}, err
	}
	for _, name := range s.own {
		_ = root.Symlink(filepath.Join(original, name), name) // where an accepted file has the name, that one counts
	}
	return []string{scratch, original}, err
}
