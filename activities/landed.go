package activities

import (
	"context"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// landedCommits returns every commit that the merges brought, which must have been fetched.
// The rebase method lands each of a branch's commits, and the forge names only the last.
// They are known by their subjects: the first is the title, and each follow-up ends in it.
func (b bench) landedCommits(ctx context.Context, merges []state.Merge) ([]string, error) {
	var all []string
	for _, m := range merges {
		log, err := b.Log(ctx, "", m.Commit, engine.MaxRounds+1)
		if err != nil {
			return nil, err
		}
		all = append(all, m.Commit)
		title := plain.Inert(m.Title)
		for i := 0; i < len(log) && strings.HasSuffix(log[i].Subject, title); i++ {
			if log[i].Subject == title {
				for _, earlier := range log[1 : i+1] {
					all = append(all, earlier.SHA)
				}
				break
			}
		}
	}
	return all, nil
}
