package activities

import (
	"context"
	"slices"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/tools"
)

// testWork tests a change's work. Nobody sees which of an outside agent's commands wrote a file, so the tests have to tell:
// a new file is their output if they write to it, and make it again once it is left out. Any doubt leaves it for a person.
func (co checkout) testWork(ctx context.Context, in StepInput) (testOutcome, error) {
	c, s := in.Change, co.env
	d, err := co.makeDraft(ctx, in, c.Work, "")
	if err != nil {
		return testOutcome{}, err
	}
	whole, err := co.testDraft(ctx, in, d)
	output := slices.DeleteFunc(slices.Clone(whole.written), func(name string) bool { return d.statusOf(name) != diff.Added })
	if err != nil || whole.Failure != "" || len(output) == 0 || c.Trusted || !s.cfg.Author.Outside() {
		return whole, err
	}
	rest, err := co.testWithout(ctx, in, d, output)
	if err != nil || len(plain.Without(output, rest.written)) > 0 || rest.Failure != "" || rest.Proof.StillRed && !whole.Proof.StillRed {
		return whole, err
	}
	return rest, s.addLeftOut(in.folder(), leftOut{Output: output})
}

// testWithout tests a draft without some of its new files, and watches for them.
func (co checkout) testWithout(ctx context.Context, in StepInput, d draft, names []string) (testOutcome, error) {
	c, s := in.Change, co.env
	patch, err := co.PatchBetween(ctx, d.Base, d.Head, names...)
	if err != nil {
		return testOutcome{}, err
	}
	if c.Work.Patch, err = s.savePatch(in.folder(), patch); err != nil {
		return testOutcome{}, err
	}
	if d, err = co.makeDraft(ctx, in, c.Work, ""); err != nil {
		return testOutcome{}, err
	}
	d.leftOut = names
	if c.Work.Patch != "" && !engine.AsProposed(&c) {
		t, err := co.testDraft(ctx, in, d)
		t.Patch = c.Work.Patch
		return t, err
	}
	result, err := co.runTests(ctx, c, d, s.testCommand(), "") // a kept result has not watched for them
	t := s.noEdit(in)
	t.Patch, t.written = c.Work.Patch, result.Rewritten
	return t, err
}

func (s *stepEnv) noEdit(in StepInput) testOutcome {
	return fatal("it made no edit. " + s.lastWords(in))
}

// writtenFiles are those that the author wrote, left out or not.
func (d draft) writtenFiles() []string {
	names := slices.Clone(d.leftOut)
	for _, f := range d.files {
		if f.Status != diff.Deleted {
			names = append(names, f.Path)
		}
	}
	return names
}

// statusOf is empty for a file that the draft does not touch.
func (d draft) statusOf(name string) diff.Status {
	if i := slices.IndexFunc(d.files, func(f diff.File) bool { return f.Path == name }); i >= 0 {
		return d.files[i].Status
	}
	return ""
}

// testOutputFile returns the first of a draft's files, among those that the tests wrote to, that only a command of the model's can have made, or "".
func (s *stepEnv) testOutputFile(in StepInput, d draft, written []string) string {
	files := slices.DeleteFunc(slices.Clone(written), func(name string) bool { return d.statusOf(name) == "" })
	if len(files) == 0 || in.Change.Trusted {
		return ""
	}
	conversation, named := s.conversation(in.folder()), map[string]bool{}
	for turn := 1; turn <= in.Change.Cursor.Turn; turn++ {
		reply, _ := conversation.Reply(turn) // what cannot be read vouches for no file
		for i := range reply.Calls {
			call, _ := conversation.Call(turn, i)
			if request, err := tools.Describe(call); err == nil && tools.Edits(call.Name) {
				named[request.Input] = true
			}
		}
	}
	if at := slices.IndexFunc(files, func(file string) bool { return !named[file] }); at >= 0 {
		return plain.Line(files[at], testOutputNameBytes)
	}
	return ""
}

// testOutputNameBytes bounds the name, which is kept in the change's record.
const testOutputNameBytes = 80
