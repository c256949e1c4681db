package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/tools"
)

// Conversation is a conversation with the model, by reference: the transcript and the patches are files.
type Conversation struct {
	Project string        `json:"project"`
	Folder  string        `json:"folder"`           // within the state folder
	Change  string        `json:"change,omitempty"` // none in a cycle, where nobody can be asked
	Skill   string        `json:"skill"`
	Work    state.Version `json:"work"`
	Pushed  string        `json:"pushed,omitempty"` // the patch that is proposed
	Cursor  state.Cursor  `json:"cursor,omitzero"`
	Round   int           `json:"round,omitempty"` // of mending, after the proposal
	Worked  time.Duration `json:"worked_ns,omitempty"`
	Limit   units.Money   `json:"limit_usd"`           // on all that it spends, as far as the Project has granted
	Extra   units.Money   `json:"extra_usd,omitempty"` // approved beyond the skill's cap
	Answer  state.Answer  `json:"answer,omitzero"`
}

// ConversationOf returns the conversation of a change that holds the writer's turn.
func ConversationOf(in StepInput, orders state.Orders) Conversation {
	c := in.Change
	return Conversation{
		Project: in.Project, Folder: in.folder(), Change: c.ID, Skill: engine.AuthorSkill(&c), Work: c.Work, Pushed: c.Pushed.Patch, Cursor: c.Cursor,
		Round: c.Rounds, Worked: c.Worked, Limit: c.Turn.From + orders.Granted, Extra: c.Extra, Answer: orders.Answer,
	}
}

// CallResult is where one model call or tool call has left a conversation.
type CallResult struct {
	Cursor   state.Cursor   `json:"cursor,omitzero"`
	Patch    string         `json:"patch,omitempty"`
	Took     time.Duration  `json:"took_ns,omitempty"`
	Finished bool           `json:"finished,omitempty"`
	GiveUp   string         `json:"give_up,omitempty"`
	ByAuthor bool           `json:"by_author,omitempty"` // GiveUp is the model's own reason
	Message  string         `json:"message,omitempty"`   // a new state.Version.Message
	Ask      state.Approval `json:"ask,omitzero"`
	Need     units.Money    `json:"need_usd,omitempty"` // the reservation that the limit did not cover
	Cap      units.Money    `json:"cap_usd,omitempty"`  // the skill's, with Need
}

// Stops reports whether the loop cannot simply take its next step.
func (r CallResult) Stops() bool { return r.Finished || r.GiveUp != "" || r.Ask.ID != "" || r.Need > 0 }

func (p *ProjectEnv) conversation(folder string) *llm.Conversation {
	return llm.Open(p.home.Path(folder, store.Transcript), p.vault.RedactTracked)
}

// beginConversation offers the tools that the settings allow, and the skill's own. brief gets the room that it may take.
func (s *stepEnv) beginConversation(ctx context.Context, folder, system string, brief func(room int) string, readOnly bool, own ...llm.Tool) error {
	conversation := s.conversation(folder)
	if conversation.Begun() {
		return nil
	}
	offered, err := s.tools.Tools(ctx, s.settings.MCPServers, os.Getenv)
	if err != nil {
		return err
	}
	offered = slices.DeleteFunc(append(tools.Definitions(), offered...), func(tool llm.Tool) bool {
		return !permissions.Offered(s.settings.Permissions, tool.Name) || readOnly && tools.Edits(tool.Name)
	})
	offered = append(offered, own...)
	return conversation.Begin(system, brief(llm.BriefRoom(s.cfg.LLM, system, offered)), offered)
}

var errRoundOver = errors.New("the round's time is over")

// withRoundTimeout runs a step in what is left of the time of its round, which counts work only.
func (s *stepEnv) withRoundTimeout(ctx context.Context, worked time.Duration, step func(context.Context) error) (took time.Duration, over string, err error) {
	limit := s.cfg.Safety.LockTimeout.Duration()
	ctx, stop := limiter.WithTimeout(ctx, limit-worked, errRoundOver)
	defer func() { took = stop() }()
	if err = ctx.Err(); err == nil {
		err = step(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), errRoundOver) {
		over, err = fmt.Sprintf("a round took more than %s (safety.lock_timeout_minutes)", engine.FormatDuration(limit)), nil
	}
	return took, over, err
}

// conversationStep runs one step of a conversation.
func conversationStep(ctx context.Context, a *Activities, in Conversation, step func(context.Context, *stepEnv, *CallResult) error) (CallResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (CallResult, error) {
		progress := CallResult{Cursor: in.Cursor, Patch: in.Work.Patch}
		if in.Change != "" {
			if err := s.mayWrite(in.Skill); err != nil {
				return progress, err
			}
		}
		took, over, err := s.withRoundTimeout(ctx, in.Worked, func(ctx context.Context) error { return step(ctx, s, &progress) })
		if progress.Took = took; over != "" {
			progress.GiveUp = over
		}
		return progress, err
	})
}

// CallModel has the author take one turn, inside the caps. A retry returns the saved reply.
func (a *Activities) CallModel(ctx context.Context, in Conversation) (CallResult, error) {
	ctx, cancel := outliveAttempt(ctx)
	defer cancel()
	return conversationStep(ctx, a, in, func(ctx context.Context, s *stepEnv, progress *CallResult) error {
		if in.Change == "" { // a skill's brief is no change
			return builtinAuthor{s}.takeTurn(ctx, in, progress)
		}
		return s.modelAuthor().takeTurn(ctx, in, progress)
	})
}

// openModel returns the model's client, and the limit on all that the conversation spends.
func (s *stepEnv) openModel(in Conversation) (*llm.Client, units.Money, error) {
	if !s.host.MaySpend() {
		return nil, 0, errNeedsWorker
	}
	client, err := s.model()
	return client, min(in.Limit, s.skillCap(in.Skill)+in.Extra), err
}

func (s *stepEnv) skillCap(name string) units.Money {
	skill, _ := s.skills.Find(name)
	return skill.Cap(s.cfg)
}

// stopAtLimit records the reservation that the limit did not cover. If the change's
// own cap is too small for it, and not just its grant, a person is asked for more.
func (s *stepEnv) stopAtLimit(in Conversation, need units.Money, progress *CallResult) error {
	progress.Need, progress.Cap = need, s.skillCap(in.Skill)
	usage, err := s.conversation(in.Folder).Usage()
	allowed := progress.Cap + in.Extra
	if err != nil || in.Change == "" || usage.Cost+progress.Need <= allowed {
		return err
	}
	step := engine.BudgetStep(progress.Cap, progress.Need)
	thing := engine.Digest(progress.Cap.String(), in.Extra.String(), step.String(), usage.Cost.String())
	progress.Ask = engine.Ask(in.Change, state.ApproveBudget, thing, fmt.Sprintf(
		"Spend up to %s more? The change has used %s of its cap of %s, and its next call may cost %s. Or raise skills.%s.cost_limit_usd.",
		step, usage.Cost, allowed, progress.Need, in.Skill))
	return nil
}

// ConversationCost returns all that a conversation has cost. It works under HALT.
func (a *Activities) ConversationCost(ctx context.Context, in Conversation) (units.Money, error) {
	return withHeartbeat(ctx, a, in.Project, func(_ context.Context, p *ProjectEnv) (units.Money, error) {
		usage, err := p.conversation(in.Folder).Usage()
		return usage.Cost, err
	})
}

// tellModel places a message before the model's next turn.
func (s *stepEnv) tellModel(in StepInput, key, text string) error {
	return s.conversation(in.folder()).Tell(in.Change.Cursor.Turn+1, key, text)
}
