package oodaloop

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

type memo struct {
	Cycle                       number
	Domain, Type, Message, Memo text
}

type memosFile struct {
	Adjustments   numbers `json:"score_adjustments"`
	Interventions []struct {
		Domain, Type, Reason text
		Delta                number
		Since                *number `json:"created_at_cycle"`
		Lasts                number  `json:"expires_after_cycles"`
		Applied              number  `json:"applied_count"`
	} `json:"interventions"`
	History []memo `json:"history"`
	Memos   []memo `json:"memos"`
}

// takeMemos takes past memos as words alone. Only what has yet to count moves a score.
func (im *Import) takeMemos() {
	file, cycle := load[memosFile](im.source, "evolve/memos.json"), im.State.CycleCount
	var memos []state.Memo
	for _, m := range slices.Concat(file.Memos, file.History) {
		if message := cmp.Or(m.Message, m.Memo).line(engine.DetailBytes); message != "" {
			memos = append(memos, state.Memo{Type: cmp.Or(m.Type.word(), "note"), Message: message, Cycle: m.Cycle.count()})
		}
	}
	adjust := func(domain text, delta number, m state.Memo) {
		if m.Domain, m.Delta = im.domain(domain), float64(delta); m.Domain != "" && m.Delta != 0 && m.Until > cycle {
			memos = append(memos, m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Adjustments)) {
		adjust(text(name), file.Adjustments[name], state.Memo{
			Type: "adjustment", Message: "OODA-loop adjusted the next score of " + text(name).line(wordBytes), Cycle: cycle, Until: cycle + 1,
		})
	}
	for _, i := range file.Interventions {
		since := cycle - i.Applied.count()
		if i.Since != nil {
			since = min(i.Since.count(), cycle)
		}
		adjust(i.Domain, i.Delta, state.Memo{
			Type: cmp.Or(i.Type.word(), "intervention"), Message: cmp.Or(i.Reason, "an intervention of OODA-loop").line(engine.DetailBytes),
			Cycle: max(since, 0), Until: since + max(i.Lasts.count(), 1),
		})
	}
	im.State.Memos = last(memos, maxMemos)
}

type cascadesFile struct {
	Cascades []struct {
		Event    text   `json:"event_type"`
		Source   text   `json:"source_domain"`
		Affected []text `json:"affected_domains"`
		Done     []text `json:"bonus_applied_to"`
		Status   text   `json:"status"`
	} `json:"cascades"`
}

func (im *Import) takeCascades() {
	for _, c := range load[cascadesFile](im.source, "evolve/cascades.json").Cascades {
		if c.Status.word() == "resolved" {
			continue
		}
		cascade := state.Cascade{Source: c.Source.line(wordBytes), Event: c.Event.line(engine.TitleBytes), Depth: 1}
		for _, written := range c.Affected {
			if name := im.domain(written); name != "" && !slices.Contains(c.Done, written) && !slices.Contains(cascade.Pending, name) {
				cascade.Pending = append(cascade.Pending, name)
			}
		}
		if len(cascade.Pending) > 0 {
			im.State.Cascades = last(append(im.State.Cascades, cascade), maxCascades)
		}
	}
}

// lensItem is an object, or the item's name alone.
type lensItem struct {
	Item, Signal text
	Value        json.RawMessage
	Confidence   number
}

func (i *lensItem) UnmarshalJSON(data []byte) error {
	if !startsWith(data, '{') {
		return json.Unmarshal(data, &i.Item)
	}
	type fields lensItem
	return json.Unmarshal(data, (*fields)(i))
}

type lensFile struct {
	LastUpdated timestamp  `json:"last_updated"`
	Focus       []lensItem `json:"focus_items"`
	Thresholds  []lensItem `json:"learned_thresholds"`
	Signals     []lensItem `json:"discovered_signals"`
	Deprecated  []lensItem `json:"deprecated_items"`
}

func (im *Import) takeLens(domain string) {
	name := domain + "/lens.json"
	file := load[lensFile](im.source, name)
	if _, found := im.source.read[name]; !found || im.domain(text(domain)) == "" {
		return
	}
	im.Lenses = append(im.Lenses, state.Lens{
		Domain: domain, LastUpdated: file.LastUpdated.by(im.now), Cycle: im.State.CycleCount, Focus: lensItems(file.Focus),
		Thresholds: lensItems(file.Thresholds), Signals: lensItems(file.Signals), Deprecated: lensItems(file.Deprecated),
	})
}

// lensItems keeps the strongest. One that states no confidence starts as a new item does, and so does not apply yet.
func lensItems(written []lensItem) []state.LensItem {
	const newItem = 0.3
	items := []state.LensItem{}
	for _, w := range written {
		var value number
		_ = value.UnmarshalJSON(w.Value) // a threshold in words has no figure to apply
		if name := cmp.Or(w.Item, w.Signal).line(engine.DetailBytes); name != "" {
			items = append(items, state.LensItem{Item: name, Value: float64(value), Confidence: cmp.Or(w.Confidence, newItem).confidence(0)})
		}
	}
	slices.SortStableFunc(items, func(a, b state.LensItem) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return items[:min(len(items), engine.MaxLensItems)]
}
