package engine

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// Cascades returns a cascade for each of a domain's events that the config lists.
func Cascades(cfg config.Config, source string, events []string) []state.Cascade {
	dependency := cfg.DomainDependencies[source]
	var cascades []state.Cascade
	for _, event := range dependency.CascadeEvents {
		if slices.Contains(events, event) && len(dependency.DependsOn) > 0 {
			cascades = append(cascades, state.Cascade{Source: source, Event: event, Pending: slices.Clone(dependency.DependsOn)})
		}
	}
	return cascades
}

// passCascades marks the reporting domain as having run, and starts the cascades that it causes.
func (p update) passCascades(r state.Reported) {
	depth := 0
	for _, c := range p.Cascades {
		if slices.Contains(c.Pending, r.Domain) {
			depth = max(depth, c.Depth)
		}
	}
	p.resolveCascades(func(domain string) bool { return domain == r.Domain })
	if depth >= p.Policy.MaxChainDepth {
		return
	}
	for _, c := range r.Cascades {
		c.Depth = depth + 1
		p.startCascade(c)
		p.did("%s in %s calls on %s", c.Event, c.Source, strings.Join(c.Pending, ", "))
	}
}

func (p update) operatorCascade(c state.Cascade) {
	if len(c.Pending) == 0 || len(c.Pending) > maxDomains {
		p.refuse("cascade", "a cascade needs from 1 to %d affected domains: use `ooda cascade DOMAIN EVENT`", maxDomains)
		return
	}
	c.Depth = 1
	p.startCascade(c)
	p.note("cascade", "%s in %s calls on %s", c.Event, c.Source, strings.Join(c.Pending, ", "))
}

func (p update) startCascade(c state.Cascade) {
	c.Source, c.Event, c.Pending = plain.JSONLine(c.Source, nameBytes), plain.JSONLine(c.Event, nameBytes), lines(c.Pending, maxDomains, nameBytes)
	p.Cascades = slices.DeleteFunc(p.Cascades, func(old state.Cascade) bool {
		return old.Source == c.Source && old.Event == c.Event
	})
	p.Cascades = lastFitting(append(p.Cascades, c), cascadeLimit)
}

// resolveCascades stops waiting for some domains, and drops cascades that wait for none.
func (p update) resolveCascades(done func(domain string) bool) {
	for i := range p.Cascades {
		p.Cascades[i].Pending = slices.DeleteFunc(p.Cascades[i].Pending, done)
	}
	p.Cascades = slices.DeleteFunc(p.Cascades, func(c state.Cascade) bool { return len(c.Pending) == 0 })
}
