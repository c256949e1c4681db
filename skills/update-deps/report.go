package updatedeps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
)

// queued leaves room in the queue for other domains' work.
const queued = 5

// conclude writes the report, and what the next run must know. proposed is the group that this run has made, if any.
func (p *plan) conclude(proposed Group) (state.Report, Memory) {
	fates, before := p.in.Fates, p.in.Memory
	report := state.Report{Quota: queued, Partial: p.partial, Updates: p.updates()}
	report.Summary, report.Alerts = report.Updates.Summary(), p.alerts(*report.Updates)
	memory := Memory{Breaking: map[string]Breakage{}, Tasks: map[string]Task{}}
	if p.partial {
		maps.Copy(memory.Breaking, before.Breaking)
	}
	add := func(f state.Finding, task Task) {
		report.Findings, memory.Tasks[f.Source] = append(report.Findings, f), task
	}
	for _, source := range slices.Concat(fates.Queued, fates.UnderWay, fates.Barred) { // a person may ask for a barred one again
		if task, known := before.Tasks[source]; known {
			memory.Tasks[source] = task
		}
	}
	for _, pull := range p.pulls {
		if !slices.ContainsFunc(fates.UnderWay, func(source string) bool { return before.Tasks[source].Pull == pull.Number }) {
			add(pull.finding())
		}
	}
	for _, it := range p.items {
		if known, breaks := before.Breaking[keyOf(it.Update)]; breaks || it.fate == breaking {
			memory.Breaking[keyOf(it.Update)] = cmp.Or(it.breakage, known)
		}
		if it.fate == breaking || it.fate == young || it.fate == major {
			add(p.finding(it))
		}
	}
	slices.SortStableFunc(report.Findings, engine.ByPriority)

	// A rejection holds for good, and an open change goes on although a later release has come out.
	report.Standing = slices.DeleteFunc(slices.Concat(fates.Barred, fates.UnderWay), func(source string) bool { return !strings.HasPrefix(source, taskSource) })
	for _, g := range before.Groups {
		open := slices.Contains(fates.UnderWay, g.Source)
		if open && (p.partial || p.stillLocks(g)) {
			report.Standing = append(report.Standing, g.Source)
		}
		if g.Source != proposed.Source && (open || slices.Contains(fates.Barred, g.Source) && (p.partial || p.stillOffers(g))) {
			memory.Groups = append(memory.Groups, g)
		}
	}
	if proposed.Source != "" {
		memory.Groups = append(memory.Groups, proposed)
	}
	return report, memory
}

// stillLocks reports whether any package of a group is where the group found it.
func (p *plan) stillLocks(g Group) bool {
	return slices.ContainsFunc(g.Updates, func(u deps.Update) bool { return slices.Contains(p.locked, u.Package) })
}

// stillOffers reports whether any package of a group is yet below the group's version of it.
func (p *plan) stillOffers(g Group) bool {
	return slices.ContainsFunc(g.Updates, func(u deps.Update) bool {
		return slices.ContainsFunc(p.locked, func(l deps.Package) bool { return isBehind(l, u) })
	})
}

func isBehind(p deps.Package, u deps.Update) bool {
	return releaseKey(p, "") == releaseKey(u.Package, "") && deps.Compare(p.Version, u.To.Version) < 0
}

func (p *plan) finding(it *item) (state.Finding, Task) {
	f := state.Finding{
		Title: title([]deps.Update{it.Update}), Detail: describe(it.Update, p.in.Now), Reach: 0.3, Impact: 0.5, Confidence: 0.8, Effort: 3,
		Origin: state.Origin{Source: sourceOf(it.Update), Update: state.UpdateUntried, Held: it.fate == young},
	}
	for _, a := range it.advisories {
		f.Reach, f.Impact, f.Detail = 0.8, 3, f.Detail+"\n"+a.ID+": "+a.Summary
	}
	task := Task{Update: &it.Update, With: updatesOf(it.with), Early: it.fate == young}
	names := []string{it.Name}
	for _, u := range task.With {
		names, f.Detail = append(names, u.Name), f.Detail+"\n"+describe(u, p.in.Now)
	}
	if len(task.With) > 0 {
		f.Title += ", with " + plain.Count(len(task.With), "other package")
	}
	switch it.fate {
	case young:
		task.Reason = "It takes a release that is younger than updates.min_age_days."
	case major:
		task.Reason = fmt.Sprintf("It is a major update of %s.", plain.List(names, namesBytes))
	default:
		task.Reason = fmt.Sprintf("The update of %s did not pass the tests by itself.", it.Name)
		f.Detail += "\n\n" + strings.TrimSpace(it.breakage.Summary+"\n\n"+it.breakage.Evidence)
		if !it.breakage.NeedsNetwork {
			f.Update = state.UpdateFailing
		}
	}
	return f, task
}

func (pull redPull) finding() (state.Finding, Task) {
	f := state.Finding{
		Title: pull.Title, Reach: 0.5, Impact: 1, Confidence: 0.8, Effort: 2,
		Detail: fmt.Sprintf("The checks of an update bot's pull request %d fail: %s", pull.Number, plain.List(pull.failed, namesBytes)),
		// A bot rebases its branch, and puts a later release under the same number, but then with another title.
		Origin: state.Origin{Source: taskSource + engine.Digest(strconv.Itoa(pull.Number), pull.Title), Issue: pull.Number, Approved: true, Update: state.UpdateFailing},
	}
	return f, Task{Pull: pull.Number, Reason: fmt.Sprintf("It repairs the update of pull request %d.", pull.Number)}
}

func (it *item) explain() string {
	switch it.fate {
	case breaking:
		return "held back: " + it.breakage.Summary
	case young:
		return "the fix is younger than updates.min_age_days: approve its action to take it now"
	case major:
		return "a major update, so an action of its own"
	case held:
		return "held back: " + it.why
	}
	return cmp.Or(it.why, "it waits for the next run")
}

func (p *plan) updates() *state.Updates {
	u := &state.Updates{CheckedAt: p.in.Now, Advisories: p.scan, Unchecked: slices.Concat(p.failures, p.limits)}
	pressing := func(it *item) int {
		switch {
		case isToolchain(it.Package):
			return int(grouped) + 1
		case len(it.advisories) > 0:
			return -1
		}
		return int(it.fate)
	}
	outdated := map[deps.Package]bool{}
	for _, it := range slices.SortedStableFunc(slices.Values(p.items), func(a, b *item) int { return pressing(a) - pressing(b) }) {
		d := state.Dependency{Ecosystem: string(it.Ecosystem), Dir: it.Dir, Name: it.Name, Version: it.Version, Newer: it.To.Version, Why: it.explain(), Source: it.change}
		for _, a := range it.advisories {
			d.Advisories = append(d.Advisories, a.ID)
		}
		if d.Newer == "" {
			d.Why = it.why
		} else {
			outdated[it.Package] = true
		}
		if pressing(it) < 0 {
			u.Vulnerable++
		}
		u.Packages = append(u.Packages, d)
	}
	u.Outdated = len(outdated)
	return u
}

// alerts has one for all that is vulnerable, since each alert is a message.
func (p *plan) alerts(u state.Updates) (alerts []state.Alert) {
	if u.Vulnerable > 0 {
		var lines, subject []string
		for _, d := range u.Packages[:u.Vulnerable] {
			lines, subject = append(lines, d.String()), append(subject, d.Name+strings.Join(d.Advisories, " "))
		}
		alerts = append(alerts, state.Alert{
			Severity: state.Warning, Type: "vulnerable", Subject: engine.Digest(subject...),
			Detail: plain.Count(u.Vulnerable, "vulnerable package") + ": " + strings.Join(lines, "; "),
		})
	}
	if len(p.failures) > 0 {
		alerts = append(alerts, state.Alert{Severity: state.Warning, Type: "updates_unchecked", Detail: strings.Join(p.failures, "; ")})
	}
	return alerts
}
