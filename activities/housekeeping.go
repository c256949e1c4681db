package activities

import (
	"context"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// LookInput asks how a project's folder stands.
type LookInput struct {
	Project string
	Known   state.Policy
	Cycle   int // the next one
}

// Looked is the answer.
type Looked struct {
	state.Sight
	Leave bool          `json:"leave,omitempty"` // to run that cycle
	Awake time.Duration `json:"awake_ns,omitempty"`
}

// Look reads the HALT file, the config, the settings and the skills.
func (a *Activities) Look(ctx context.Context, in LookInput) (Looked, error) {
	return attend(ctx, a, in.Project, func(_ context.Context, p *Project) (Looked, error) {
		p.Reload()
		p.halt.Load().Prepare()
		halt := p.halt.Load().Read()
		p.told.Store(halt.Halted)
		looked := Looked{Leave: a.Host.MayCycle(p.Name, in.Cycle), Awake: a.Host.Awake()}
		looked.Halted, looked.Reason = halt.Halted, halt.Reason
		s, broken := a.open(p)
		if broken != nil {
			looked.Problem = broken.Error()
			return looked, nil
		}
		looked.Unaccepted = s.unaccepted
		if policy := engine.PolicyOf(s.cfg, s.skills.CycleCap(s.cfg)); policy != in.Known {
			looked.Policy = &policy
		}
		return looked, nil
	})
}

// HaltOrder says which HALT file to write or to remove.
type HaltOrder struct{ Project, Reason string }

// token marks a HALT file as the Project's. It owes nothing to the time or the
// run: the workflow task that wrote the file may fail, and its repeat must still own it.
func (o HaltOrder) token() string { return "project " + o.Project }

// WriteHalt writes the HALT file, and ends this worker's running work even if it cannot.
func (a *Activities) WriteHalt(ctx context.Context, in HaltOrder) (None, error) {
	return attend(ctx, a, in.Project, func(_ context.Context, p *Project) (None, error) {
		p.synced.Store(false)
		p.Interrupt()
		go p.Close()
		err := p.halt.Load().Write(in.Reason, in.token())
		p.told.Store(err == nil)
		return None{}, err
	})
}

// LiftHalt removes the HALT file if it is the very one that we wrote.
func (a *Activities) LiftHalt(ctx context.Context, in HaltOrder) (state.Lifted, error) {
	return attend(ctx, a, in.Project, func(_ context.Context, p *Project) (lifted state.Lifted, err error) {
		if _, err = p.halt.Load().RemoveOwn(in.token()); p.Halted() {
			lifted.Refusal = "the resume signal leaves a person's HALT file alone: run `ooda resume`, or delete it"
		}
		return lifted, err
	})
}

// Archive keeps an ended change's record beside its files.
func (a *Activities) Archive(ctx context.Context, in Step) (None, error) {
	return attend(ctx, a, in.Project, func(_ context.Context, p *Project) (None, error) {
		return None{}, store.WriteJSON(p.folder.RecordPath(in.Change.ID), in.Change)
	})
}
