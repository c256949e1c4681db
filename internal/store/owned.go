package store

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
)

// A home may be a folder that people keep their own files in too, so what ooda moves or deletes it must know for its own.

var (
	changeFolder = regexp.MustCompile(`^changes/[0-9a-f]{8}$`)
	cycleFile    = regexp.MustCompile(`^cycles/(\d+-\d{13}|notice-\d+-\d+\.\w+|doctor\.log)$`)
)

// lockFiles belong to a running process, and are never copied.
var lockFiles = []string{"temporal.lock", "server.workers.lock", "server.restart.lock", "server.json", activityFile}

func (h Home) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(string(h)), pattern) // the patterns are sound
		names = append(names, found...)
	}
	return names
}

// outputs lists the folders and files of changes and cycles.
func (h Home) outputs() []string {
	return slices.DeleteFunc(h.glob("changes/*", "cycles/*"), func(name string) bool {
		begun := changeFolder.MatchString(name) && (h.has(path.Join(name, BriefFile)) || h.has(path.Join(name, recordFile)))
		return !begun && !cycleFile.MatchString(name)
	})
}

// owned lists all the files and folders that ooda has made in the home, the database first.
func (h Home) owned() []string {
	fixed := h.glob(
		"temporal.db", "temporal.db-wal", "temporal.db-shm", "temporal.db-journal", "temporal.db-draft", "temporal.schema", "temporal.retired",
		"server.cluster.json", ".temporal.schema[0-9]*", ".server.*json[0-9]*",
		snapshotFile, snapshotFile+".damaged-*", summaryFile, "evolve/confidence.json", "evolve/action_queue.json", "evolve/report.html", "evolve/suites.json", "evolve/last_green.json", "evolve/.*.json[0-9]*",
		"evolve/decisions", "evolve/earlier_decisions", "evolve/github", "evolve/origin", "evolve/imported", journalFiles, filledFile, journalFolder+"/lock",
	)
	perDomain := slices.DeleteFunc(h.glob("*/lens.json", "*/*.report.json"), func(name string) bool {
		fields, _, _ := ReadJSON[map[string]json.RawMessage](h.Path(name))
		return fields["domain"] == nil && (fields["run"] == nil || fields["report"] == nil)
	})
	return slices.Concat(fixed, perDomain, h.outputs())
}
