package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// PolicyOf takes from a config what the Project needs between cycles.
func PolicyOf(cfg config.Config, cycleCap units.Money) state.Policy {
	return state.Policy{
		Level:         cfg.Level(),
		Interval:      cfg.Safety.MinCycleInterval.Duration(),
		LockTimeout:   cfg.Safety.LockTimeout.Duration(),
		Cost:          cfg.Cost,
		CycleCap:      cycleCap,
		Confidence:    cfg.Confidence,
		Threshold:     cfg.Safety.ConfidenceThreshold,
		Saturation:    cfg.Saturation,
		MaxAlertWins:  cfg.Signals.MaxConsecutiveAlertCycles,
		MaxFailures:   cfg.Safety.MaxSilentFailures,
		MaxOpen:       min(cfg.Safety.MaxOpenPRs, maxOpenChanges),
		MaxPerCycle:   cfg.Safety.MaxPRsPerCycle,
		MaxChainDepth: cfg.Safety.MaxChainDepth,
		Checkpoints:   cfg.Safety.EnableRollback,
		Notifies:      cfg.Notifications.Webhook.URL != "" || cfg.Notifications.Telegram.Enabled,
		Reverts:       cfg.OnRed != config.OnRedFix,
		RevertsFirst:  cfg.OnRed == config.OnRedRevert,
		DigestEvery:   cfg.Notifications.DigestEvery(),
	}
}

// Stopped returns why no cycle may start, time and money aside, or "".
func Stopped(s *state.State) string {
	switch {
	case s.Halt.On():
		return "halted"
	case s.Problem != "":
		return s.Problem
	case s.Alarmed() != "":
		return "change " + s.Alarmed() + " broke something and is being dealt with"
	case s.Rollback != nil:
		return "a rollback is under way"
	}
	return ""
}

// PreviewFolder shows in a copy of a state what the Project would see in the folder now. It grants and orders nothing.
func PreviewFolder(s *state.State, folder state.FolderStatus, now time.Time) {
	outbox, serial := s.Outbox, s.Serial
	s.Outbox = nil
	update{s, now}.followClock()
	update{s, now}.applyFolder(folder)
	s.Outbox, s.Serial = outbox, serial
}

func (p update) applyFolder(folder state.FolderStatus) {
	if folder.Policy != nil {
		p.Policy = *folder.Policy
	}
	p.Problem, p.Unaccepted = plain.JSONLine(folder.Problem, 2*DetailBytes), plain.JSONLine(folder.Unaccepted, DetailBytes)
	switch {
	case p.Halt.Pending:
	case folder.Halted:
		p.Halt.File, p.Halt.Reason = true, plain.JSONLine(folder.Reason, 2*DetailBytes)
	case p.Halt.File:
		p.Halt, p.Quiet, p.Failures = state.Halt{}, 0, 0
		p.WokeAt = p.now
		p.notify("Resumed", "The halt is lifted, and work goes on.")
	case p.Problem == "" && slices.Contains(p.ToldOf, keyPaused):
		p.notify("Resumed", "What paused the work is mended, and it goes on.")
	}
}

// recordHalt puts the start or the end of a halt into the journal.
func (p update) recordHalt(wasHalted bool) {
	if p.Halt.On() != wasHalted {
		key := fmt.Sprintf("halt:%d:%t", p.now.UnixMilli(), wasHalted)
		p.record(state.Entry{Key: key, At: p.now, Halt: &state.HaltChange{Reason: p.Halt.Reason, Lifted: wasHalted}})
	}
}

// haltBytes fits the HALT file.
const haltBytes = 600

// halt holds from this moment; the Project writes the file next.
func (p update) halt(reason string) {
	if !p.Halt.On() {
		p.Halt.Reason = cmp.Or(plain.JSONLine(reason, haltBytes), "halted by signal")
	}
	p.Halt.Pending, p.Halt.Lifting = true, false
}

func (p update) resume() {
	if p.Halt.On() {
		p.Halt.Lifting = true
	}
}

func (p update) lifted(l state.ResumeResult) {
	p.Halt.Lifting = false
	if l.Refusal != "" {
		p.refuse("resume", "%s", l.Refusal)
	}
}
