package skills

import (
	"context"
	"encoding/json"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	updatedeps "github.com/ooda/ooda/skills/update-deps"
)

// UpdatesInput is the part of an Input that only update-deps asks for: see updatedeps.Input.
type UpdatesInput struct {
	Fates       engine.Fates
	ReadOnly    string
	TestCommand string
	Flaky       []state.Flake
}

func updateDeps(ctx context.Context, in Input) (Output, error) {
	var memory updatedeps.Memory
	if json.Unmarshal(in.Memory, &memory) != nil {
		memory = updatedeps.Memory{}
	}
	more, err := in.Updates()
	if err != nil {
		return Output{}, err
	}
	found, err := updatedeps.Run(ctx, updatedeps.Input{
		Project: in.Project, Forge: in.Forge, Head: in.Head, Now: in.Now, LogPath: in.LogPath, Memory: memory,
		Fates: more.Fates, ReadOnly: more.ReadOnly, TestCommand: more.TestCommand, Flaky: more.Flaky,
	})
	if err != nil {
		return Output{}, err
	}
	out := Output{Report: found.Report, Patch: found.Patch, Title: found.Group.Title, Source: found.Group.Source}
	out.Memory, err = json.Marshal(found.Memory)
	return out, err
}
