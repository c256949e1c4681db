package activities

import (
	"context"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// ReadFolderInput asks how a project's folder stands.
type ReadFolderInput struct {
	Project string
	Known   state.Policy
	Cycle   int // the next one
}

// ReadFolderResult is the result of ReadFolder.
type ReadFolderResult struct {
	state.FolderStatus
	MayCycle bool          `json:"may_cycle,omitempty"` // to run that cycle
	Awake    time.Duration `json:"awake_ns,omitempty"`
	Waited   time.Duration `json:"waited_ns,omitempty"` // by the latest cycle, for command slots
}

// ReadFolder reads the HALT file, the config, the settings and the skills.
func (a *Activities) ReadFolder(ctx context.Context, in ReadFolderInput) (ReadFolderResult, error) {
	return withHeartbeat(ctx, a, in.Project, func(_ context.Context, p *ProjectEnv) (ReadFolderResult, error) {
		p.ReloadHalt()
		p.halt.Load().Prepare()
		p.halt.Load().KeepSpare()
		halt := p.halt.Load().Read()
		p.haltReported.Store(halt.Halted)
		result := ReadFolderResult{MayCycle: a.Host.MayCycle(p.Name, in.Cycle), Awake: a.Host.Awake(), Waited: p.cycleWait.Load().Waited()}
		result.Halted, result.Reason = halt.Halted, halt.Reason
		s, broken := a.newStepEnv(p)
		if broken != nil {
			result.Problem = broken.Error()
			return result, nil
		}
		result.Unaccepted = s.unaccepted
		if policy := engine.PolicyOf(s.cfg, s.skills.CycleCap(s.cfg)); policy != in.Known {
			result.Policy = &policy
		}
		return result, nil
	})
}

// HaltInput says which HALT file to write or to remove.
type HaltInput struct{ Project, Reason string }

// token marks a HALT file as the Project's. It owes nothing to the time or the
// run: the workflow task that wrote the file may fail, and its repeat must still own it.
func (in HaltInput) token() string { return "project " + in.Project }

// WriteHalt writes the HALT file, and ends this worker's running work even if it cannot.
func (a *Activities) WriteHalt(ctx context.Context, in HaltInput) (None, error) {
	return withHeartbeat(ctx, a, in.Project, func(_ context.Context, p *ProjectEnv) (None, error) {
		p.noHaltPending.Store(false)
		p.Interrupt()
		go p.StopTools()
		err := p.halt.Load().Write(in.Reason, in.token())
		p.haltReported.Store(err == nil)
		return None{}, err
	})
}

// LiftHalt removes the HALT file if it is the very one that we wrote.
func (a *Activities) LiftHalt(ctx context.Context, in HaltInput) (state.ResumeResult, error) {
	return withHeartbeat(ctx, a, in.Project, func(_ context.Context, p *ProjectEnv) (lifted state.ResumeResult, err error) {
		if _, err = p.halt.Load().RemoveOwn(in.token()); p.Halted() {
			lifted.Refusal = "the resume signal leaves a person's HALT file alone: run `ooda resume`, or delete it"
		}
		return lifted, err
	})
}

// SaveRecord keeps an ended change's record beside its files.
func (a *Activities) SaveRecord(ctx context.Context, in StepInput) (None, error) {
	return withHeartbeat(ctx, a, in.Project, func(_ context.Context, p *ProjectEnv) (None, error) {
		return None{}, store.WriteJSON(p.home.RecordPath(in.Change.ID), in.Change)
	})
}
