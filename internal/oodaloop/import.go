package oodaloop

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// The most that is taken over, which is what a project's state can hold.
const (
	maxDomains   = config.MaxDomains
	maxEnded     = 10
	maxMemos     = 10
	maxCascades  = 20
	maxDecisions = 500

	wordBytes = 40
)

// Import is a state folder in ooda's terms, ready to be installed.
type Import struct {
	State     state.State
	Decisions []state.Decision // oldest first
	Lenses    []state.Lens
	Unused    []string // files that nothing was taken from
	Notes     []string // what could not be taken over as it was

	source   *source
	evidence map[string][]state.Finding // by domain
	now      time.Time
}

type stateFile struct {
	CycleCount number     `json:"cycle_count"`
	LastCycle  timestamp  `json:"last_cycle"`
	Quiet      number     `json:"consecutive_observe_only_cycles"`
	Failures   number     `json:"consecutive_silent_failures"`
	Log        []logEntry `json:"decision_log"`
}

type metricsFile struct {
	Counters struct {
		Cycles     number  `json:"total_cycles"`
		Proposed   number  `json:"total_prs_created"`
		Merged     number  `json:"total_prs_merged"`
		Rejected   number  `json:"total_prs_rejected"`
		Executions numbers `json:"domain_executions"`
	} `json:"counters"`
	Executions numbers `json:"domain_executions"`
	Cost       struct {
		Total number `json:"total_estimated_usd"`
		Days  []struct {
			Date  timestamp `json:"date"`
			Spent number    `json:"estimated_usd"`
		} `json:"daily_log"`
	} `json:"cost"`
}

type ledgerFile struct {
	Date    timestamp `json:"date"`
	Total   number    `json:"total_estimated_usd"`
	Entries []struct {
		Cycle number    `json:"cycle_id"`
		At    timestamp `json:"timestamp"`
		Spent number    `json:"estimated_usd"`
	} `json:"entries"`
}

// Read reads the state in dir, which may be agent/state, its evolve folder or a project's root. It writes nothing.
func Read(dir string, policy state.Policy, now time.Time) (*Import, error) {
	src, err := locate(dir)
	if err != nil {
		return nil, err
	}
	if load[struct {
		Version number `json:"format_version"`
	}](src, "evolve/state.json").Version > 0 {
		return nil, fmt.Errorf("%s is ooda's own state, and needs no import: to move a project, move its whole folder, with .git", src.evolve)
	}
	src.faults = nil // the whole file is read next
	im := &Import{source: src, now: now.UTC(), evidence: map[string][]state.Finding{}, Notes: []string{}}
	im.State = state.State{Policy: policy, Domains: map[string]state.Domain{}}
	main, metrics := load[stateFile](src, "evolve/state.json"), load[metricsFile](src, "evolve/metrics.json")
	ledger := load[ledgerFile](src, "evolve/cost_ledger.json")
	im.takeConfidence()
	im.takeSpend(ledger, metrics)
	im.takeLog(main.Log, ledger)
	im.takeCounts(main, metrics)
	im.takeQueue()
	im.takeMemos()
	im.takeCascades()
	im.takeDomainFiles()
	if err := errors.Join(src.faults...); err != nil {
		return nil, fmt.Errorf("%w\nMend or remove that, and import again", err)
	}
	im.Unused = src.unused()
	return im, nil
}

func (im *Import) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(im.Notes, note) {
		im.Notes = append(im.Notes, note)
	}
}

// domain returns a domain's name as ooda has it, and makes sure of its record. It returns "" for one that cannot be kept.
func (im *Import) domain(written text) string {
	name, err := string(written), error(nil)
	if name != state.Implementation && name != "" {
		name, err = config.DomainName(name)
	}
	_, known := im.State.Domains[name]
	switch {
	case written == "":
		return ""
	case err != nil:
		im.note("The domain %q was left out: its name %v.", written.line(wordBytes), err)
		return ""
	case !known && len(im.State.Domains) == maxDomains:
		im.note("Only the first %d domains were taken over.", maxDomains)
		return ""
	}
	d := im.State.Domain(name)
	d.Imported = name != state.Implementation
	im.State.Domains[name] = d
	return name
}

func (im *Import) update(written text, change func(*state.Domain)) {
	if name := im.domain(written); name != "" {
		d := im.State.Domains[name]
		change(&d)
		im.State.Domains[name] = d
	}
}

func (im *Import) takeConfidence() {
	const file = "evolve/confidence.json"
	scores := load[numbers](im.source, file)
	if scores != nil {
		maps.Copy(scores, load[struct{ Domains numbers }](im.source, file).Domains)
	}
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		im.update(text(name), func(d *state.Domain) { d.Confidence = scores[name].confidence(units.LeastConfidence) })
	}
}

// takeSpend books the highest figure that any file gives for today, so that an import never frees budget.
func (im *Import) takeSpend(ledger ledgerFile, metrics metricsFile) {
	today := func(m timestamp) bool { return state.Day(m.by(im.now)) == state.Day(im.now) }
	var spent units.Money
	for _, entry := range ledger.Entries {
		if today(cmp.Or(entry.At, ledger.Date)) {
			spent += entry.Spent.money()
		}
	}
	if today(ledger.Date) {
		spent = max(spent, ledger.Total.money())
	}
	for _, day := range metrics.Cost.Days {
		if today(day.Date) {
			spent = max(spent, day.Spent.money())
		}
	}
	im.State.Ledger = state.Ledger{Day: state.Day(im.now), Settled: spent}
	im.State.Totals.Spent = max(spent, ledger.Total.money(), metrics.Cost.Total.money())
}

func (im *Import) takeCounts(main stateFile, metrics metricsFile) {
	s, counters := &im.State, metrics.Counters
	s.CycleCount, s.LastCycle = cmp.Or(main.CycleCount, counters.Cycles).count(), main.LastCycle.by(im.now)
	if n := len(im.Decisions); n > 0 { // no later cycle may take a logged one's number
		s.CycleCount, s.LastCycle = max(s.CycleCount, im.Decisions[n-1].Cycle), later(s.LastCycle, im.Decisions[n-1].EndedAt)
	}
	s.Quiet, s.Failures = main.Quiet.count(), main.Failures.count()
	s.Totals.Proposed, s.Totals.Merged, s.Totals.Rejected = counters.Proposed.count(), counters.Merged.count(), counters.Rejected.count()
	for _, runs := range []numbers{counters.Executions, metrics.Executions} {
		for _, name := range slices.Sorted(maps.Keys(runs)) {
			im.update(text(name), func(d *state.Domain) { d.Runs = max(d.Runs, runs[name].count()) })
		}
	}
}

type domainFile struct {
	LastRun timestamp `json:"last_run"`
	Runs    number    `json:"run_count"`
}

// builtInDomains have a file of their own even where no other file names them.
var builtInDomains = []string{"service_health", "test_coverage", "backlog"}

// takeDomainFiles takes when each domain ran, and its lens. Alerts are left for the first cycle to see for itself.
func (im *Import) takeDomainFiles() {
	for _, entry := range im.source.entries() {
		name := strings.TrimSuffix(entry.Name(), ".json")
		if _, err := config.DomainName(name); err != nil && name != state.Implementation {
			continue
		}
		file := entry.Name()
		if entry.IsDir() {
			im.takeLens(name)
			file += "/state.json"
		}
		if _, known := im.State.Domains[name]; !known && !slices.Contains(builtInDomains, name) || !strings.HasSuffix(file, ".json") {
			continue
		}
		ran := load[domainFile](im.source, file)
		if _, found := im.source.read[file]; found {
			im.update(text(name), func(d *state.Domain) {
				d.LastRun, d.Runs = later(d.LastRun, ran.LastRun.by(im.now)), max(d.Runs, ran.Runs.count())
			})
		}
	}
}
