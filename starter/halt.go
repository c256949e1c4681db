package starter

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

func (a *app) haltCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "halt [REASON]",
		Short: "Stop all work at once, until resume",
		RunE: func(command *cobra.Command, words []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			reason := cmp.Or(p.vault().Redact(strings.Join(words, " ")), "halted by `ooda halt`")
			// No token: the file is a person's, so the resume signal will not remove it.
			if err := p.halt().Write(reason, ""); err != nil {
				return fmt.Errorf("the HALT file cannot be written, so stop the worker or send the halt signal: %w", err)
			}
			p.halt().Claim()
			if p.snapshotTime().IsZero() { // nothing has run here, so git does not ignore the file yet
				_ = p.exclude(command.Context())
			}
			a.say("Halted: %s\n`%s resume` lifts it.", p.halt().Look().Reason, a.self())
			return nil
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Remove the HALT file, whoever made it",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			return a.resume(command.Context(), p)
		},
	}
}

func (a *app) resume(ctx context.Context, p *project) (err error) {
	saved, _, _ := p.folder.Load() // a damaged snapshot must not keep a project halted
	switch halt := p.halt(); {
	case halt.Look().Halted:
		err = halt.Remove()
	case saved.Halt.Pending: // the file could not be written, so only the Project holds this halt
		err = a.inSession(ctx, p, worker.Helping, func(ctx context.Context, s *session) error {
			if err := s.signal(ctx, workflows.SignalResume, nil); err != nil {
				return err
			}
			_, err := s.until(ctx, func(now *state.State) bool { return !now.Halt.Lifting })
			return err
		})
	default:
		a.say("It is not halted.")
		return nil
	}
	if err != nil {
		return err
	}
	if worker.Present(p.dir) {
		a.say("Resumed.")
	} else {
		a.say("Resumed. Nothing runs until `%s run` or `%[1]s up`.", a.self())
	}
	return nil
}
