package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/notify"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// NotifyInput is one notification.
type NotifyInput struct {
	Project string       `json:"project"`
	Notice  state.Notice `json:"notice"`
	// Earlier are those that were still waiting. They go first, so that no alarm follows its all-clear.
	Earlier []state.Notice `json:"earlier,omitempty"`
	// Main and Incident are for a digest.
	Main     state.Main      `json:"main,omitzero"`
	Incident *state.Incident `json:"incident,omitempty"`
}

// Notify sends a notice to each target that has not had it. It works under HALT
// and with a broken config, of which it may be the news.
func (a *Activities) Notify(ctx context.Context, in NotifyInput) (state.Delivery, error) {
	delivery, err := withHeartbeat(ctx, a, in.Project, func(ctx context.Context, p *ProjectEnv) (state.Delivery, error) {
		_, err := a.newStepEnv(p)
		known := p.targets.Load()
		if err != nil && *known == config.Default().Notifications { // no sound config has been seen yet
			return state.Delivery{}, fault.Waitf(0, "%v", err)
		}
		targets := notify.Configured(*known, p.vault)
		refusals, failures := make([]string, len(targets)), make([]error, len(targets))
		var sending sync.WaitGroup
		for i, target := range targets { // side by side, so that a slow one delays no other
			sending.Go(func() { refusals[i], failures[i] = p.sendInOrder(ctx, target, in) })
		}
		sending.Wait()
		return state.Delivery{Failure: cmp.Or(refusals...)}, errors.Join(failures...)
	})
	if kind, after := KindOf(err); kind == KindWait || kind == KindFailed { // it is tried for a day, ever more slowly
		delay := max(after, min(time.Second<<min(activity.GetInfo(ctx).Attempt-1, 10), longestRedelivery))
		err = temporal.NewApplicationErrorWithOptions(Message(err), string(kind), temporal.ApplicationErrorOptions{NextRetryDelay: delay})
	}
	return delivery, err
}

const (
	longestRedelivery = 10 * time.Minute
	explanationBytes  = 800
)

// sendInOrder stops at the first notice that is worth another try. It returns why the target refused the last.
func (p *ProjectEnv) sendInOrder(ctx context.Context, target notify.Target, in NotifyInput) (refusal string, err error) {
	for _, n := range slices.Concat(in.Earlier, []state.Notice{in.Notice}) {
		if !n.DigestSince.IsZero() {
			summary, err := p.home.Digest(in.Main, in.Incident, n.DigestSince, n.At)
			if err != nil {
				return "", err
			}
			n.Body = summary.String() + "\n" + n.Body
		}
		if n.Message != "" {
			words, _, _ := store.ReadJSON[devcycle.Message](p.home.Path(n.Message)) // the news can do without
			n.Body = strings.TrimSpace(plain.BothEnds(words.Body, explanationBytes) + "\n" + n.Body)
		}
		message := notify.Message{Project: p.Name, Title: p.vault.Redact(n.Title), Body: p.vault.Redact(n.Body), URL: n.URL}
		message.Console = p.console.Load().PageURL(p.Name, n.Page)
		err := target.SendOnce(ctx, message, p.home.Path("cycles", "notice-"+n.Key+"."+target.Name))
		final, refused := errors.AsType[*fault.Final](err)
		if refusal = ""; refused {
			refusal = final.Reason
		} else if err != nil {
			return "", err
		}
	}
	return refusal, nil
}
