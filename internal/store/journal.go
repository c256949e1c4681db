package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

// The journal is JSON Lines, a file a month, and is only ever appended to.
const (
	journalFolder = "journal"
	journalFiles  = journalFolder + "/[0-9][0-9][0-9][0-9]-[0-9][0-9].jsonl"
	// journalMonths is how many months are kept beside the current one.
	journalMonths = 13
	// recentFiles is how far back a key or a trial is looked for.
	recentFiles = 2
)

// line is an entry, or a trial.
type line struct {
	state.Entry
	Trial *search.Trial `json:"trial,omitempty"`
}

func journalFile(month time.Time) string {
	return path.Join(journalFolder, month.UTC().Format("2006-01")+".jsonl")
}

func (h Home) recentJournal() []string {
	files := h.glob(journalFiles)
	return files[max(len(files)-recentFiles, 0):]
}

// readLines returns the lines whose keys have one of some prefixes. It passes over one that a crash has torn.
func (h Home) readLines(files []string, prefixes ...string) (lines []line, err error) {
	var starts [][]byte
	for _, prefix := range prefixes {
		quoted, _ := json.Marshal(prefix) // a string always encodes
		starts = append(starts, append([]byte(`{"key":`), quoted[:len(quoted)-1]...))
	}
	for _, file := range files {
		data, err := os.ReadFile(h.Path(file))
		if err != nil {
			return nil, fmt.Errorf("read the journal: %w", err)
		}
		for text := range bytes.Lines(data) {
			var l line
			if slices.ContainsFunc(starts, func(start []byte) bool { return bytes.HasPrefix(text, start) }) && json.Unmarshal(text, &l) == nil {
				lines = append(lines, l)
			}
		}
	}
	return lines, nil
}

// appendLines writes those lines whose keys the given files do not have.
func (h Home) appendLines(lines []line, files func() []string) error {
	if len(lines) == 0 {
		return nil
	}
	unlock, err := h.lock() // a trial may end while the Project saves
	if err != nil {
		return err
	}
	defer unlock()
	keys, written := make([]string, len(lines)), map[string]bool{}
	for i, l := range lines {
		keys[i] = l.Key
	}
	existing := files()
	old, err := h.readLines(existing, keys...)
	for _, l := range old {
		written[l.Key] = true
	}
	texts, file := map[string][]byte{}, slices.Max(append(existing, ""))
	for _, l := range lines {
		if !written[l.Key] {
			file = max(file, journalFile(l.At)) // so that a clock set back keeps the order
			text, encodeErr := json.Marshal(l)
			texts[file], written[l.Key], err = append(append(texts[file], text...), '\n'), true, cmp.Or(err, encodeErr)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		if err == nil {
			err = appendFile(h.Path(file), texts[file])
		}
	}
	return err
}

// appendFile starts on a new line, should a crash have torn the last.
func appendFile(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if last := []byte{'\n'}; err == nil && info.Size() > 0 {
		if _, err = file.ReadAt(last, info.Size()-1); last[0] != '\n' {
			text = append([]byte{'\n'}, text...)
		}
	}
	if err == nil {
		_, err = file.Write(text)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func linesOf(entries []state.Entry) []line {
	lines := make([]line, len(entries))
	for i, e := range entries {
		lines[i].Entry = e
	}
	return lines
}

// AddTrial keeps the nth trial of a search. An episode is all the searches since the branch was last green.
func (h Home) AddTrial(episode string, n int, trial search.Trial, at time.Time) error {
	key := fmt.Sprintf("trial:%s:%s:%d", episode, trial.Search, n)
	return h.appendLines([]line{{Entry: state.Entry{Key: key, At: at}, Trial: &trial}}, h.recentJournal)
}

// Trials returns those of an episode, oldest first.
func (h Home) Trials(episode string) (trials []search.Trial, err error) {
	lines, err := h.readLines(h.recentJournal(), "trial:"+episode+":")
	for _, l := range lines {
		if l.Trial != nil {
			trials = append(trials, *l.Trial)
		}
	}
	return trials, err
}

// IncidentTrials returns the trials that found an incident and those that were made during it, oldest first.
func (h Home) IncidentTrials(i state.Incident) (trials []search.Trial, err error) {
	files := slices.DeleteFunc(h.glob(journalFiles), func(file string) bool { return file < journalFile(i.Start.AddDate(0, 0, -31)) })
	lines, err := h.readLines(files, "trial:")
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.Trial == nil || !i.End.IsZero() && l.At.After(i.End) })
	var first string // the search that saw the failure
	for _, l := range lines {
		if l.Trial.Commit == i.Commit && !l.At.After(i.Start) {
			first = l.Trial.Search
		}
	}
	for _, l := range lines {
		if l.Trial.Search == first || l.At.After(i.Start) {
			trials = append(trials, *l.Trial)
		}
	}
	return trials, err
}

// Journal yields the entries of some kinds, such as "incident", newest first.
func (h Home) Journal(kinds ...string) iter.Seq2[state.Entry, error] {
	return func(yield func(state.Entry, error) bool) {
		each := func(lines []line, err error) bool {
			for _, l := range slices.Backward(lines) {
				if kind, _, _ := strings.Cut(l.Key, ":"); slices.Contains(kinds, kind) && !yield(l.Entry, nil) {
					return false
				}
			}
			return err == nil || yield(state.Entry{}, err)
		}
		if h.journalUnfilled() { // reading writes nothing
			saved, _, _ := h.Load()
			each(linesOf(h.earlierEntries(&saved)), nil)
			return
		}
		for _, file := range slices.Backward(h.glob(journalFiles)) {
			if !each(h.readLines([]string{file}, kinds...)) {
				return
			}
		}
	}
}

func (h Home) pruneJournal(now time.Time) (err error) {
	for _, file := range h.glob(journalFiles) {
		if file < journalFile(now.AddDate(0, -journalMonths, 0)) && !throughLink(string(h), h.Path(file)) {
			err = errors.Join(err, os.Remove(h.Path(file)))
		}
	}
	return err
}
