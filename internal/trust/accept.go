package trust

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
)

// Accept puts in force exactly the content that a preview was made from, whatever the tree holds by now.
func Accept(place store.Place, preview InForce) (err error) {
	for _, it := range preview.items {
		if it.err == nil {
			err = errors.Join(err, recordOf(place, it.key, accepted).write(it.files))
		}
		if it.key == configKey && preview.ConfigErr == nil || it.key == settingsKey && preview.SettingsErr == nil {
			err = errors.Join(err, recordOf(place, it.key, last).write(it.files))
		}
	}
	return errors.Join(err, store.WriteFile(AcceptedPath(place), nil))
}

// AcceptTree accepts the working tree's files unseen, for when they are known to be the operator's choice.
func AcceptTree(ctx context.Context, place store.Place) error {
	return Accept(place, Preview(ctx, place))
}

// Edit runs an edit of ours of the config or the settings. A tracked file stays accepted, and none that is not accepted is edited.
func Edit(ctx context.Context, place store.Place, edit func() error) error {
	l := loader{Place: place, acceptAll: place.Released}
	readBoth := func() []item {
		return []item{l.read(ctx, configKey, store.ReadConfig), l.read(ctx, settingsKey, store.ReadSettings)}
	}
	for _, it := range readBoth() {
		if it.tracked && !it.trusted {
			return &config.Error{File: it.path, Problem: "is tracked by git, and its content is not accepted: run `ooda trust` first"}
		}
	}
	err := edit()
	for _, it := range readBoth() {
		if it.tracked && it.err == nil {
			err = errors.Join(err, recordOf(place, it.key, accepted).write(it.files))
		}
	}
	return err
}

// Restore writes back the config and the settings that were last in force, if they are gone, and names what it wrote.
func Restore(place store.Place) (restored []string, err error) {
	for _, file := range []struct {
		key     string
		restore func(tree, name string, data []byte) (string, error)
	}{{configKey, store.RestoreConfig}, {settingsKey, store.RestoreSettings}} {
		name, data := recordOf(place, file.key, last).read().only()
		if name == "" {
			continue
		}
		if name, err = file.restore(place.Tree, name, data); err != nil {
			return restored, fmt.Errorf("restore the %s: %w", file.key, err)
		}
		if name != "" {
			restored = append(restored, name)
		}
	}
	return restored, nil
}

// LastSettings returns the text of the settings that were last in force, if any were.
func LastSettings(place store.Place) (text string, found bool) {
	name, data := recordOf(place, settingsKey, last).read().only()
	return string(data), name != ""
}

// LoadTrustingDefaultBranch is Load, but first accepts the tracked files if they are just what the default branch has.
func LoadTrustingDefaultBranch(ctx context.Context, place store.Place) InForce {
	f := Load(ctx, place)
	if len(f.Unaccepted) == 0 {
		return f
	}
	// The branch is named by the config in force, never by the one under judgement.
	if preview := Preview(ctx, place); onDefaultBranch(ctx, place, f.Config.DefaultBranch, preview) && Accept(place, preview) == nil {
		return Load(ctx, place)
	}
	return f
}

func onDefaultBranch(ctx context.Context, place store.Place, branch string, preview InForce) bool {
	repo, _, head, err := git.OpenDefault(ctx, place.Tree, branch)
	if err != nil {
		return false
	}
	for _, it := range preview.items {
		if it.path == "" && len(recordOf(place, it.key, last).read()) > 0 { // only a person can tell a loss from a deletion
			return false
		}
		for name, file := range it.files {
			content, found := repo.FileAt(ctx, head, name)
			if it.tracked && (!found || lineEnds.Replace(content) != lineEnds.Replace(string(file.Data))) {
				return false
			}
		}
	}
	return true
}

// lineEnds undoes what git may do to a file as it checks it out.
var lineEnds = strings.NewReplacer("\r\n", "\n")
