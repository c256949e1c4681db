package devcycle

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/ooda/ooda/internal/llm"
)

const (
	finish = "Finish"
	giveUp = "GiveUp"
)

// Tools returns the tools with which an author ends its work.
func Tools() []llm.Tool {
	return []llm.Tool{{
		Name:        finish,
		Description: "Hand in the whole change with its commit message: a short subject in the repository's style, and a body with the cause, the fix and any doubt.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"subject":{"type":"string"},"body":{"type":"string"}},"required":["subject","body"]}`),
	}, {
		Name:        giveUp,
		Description: "Stop and tell a maintainer why, if the task or a test is wrong or you cannot do it.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`),
	}}
}

// Ends reports whether a tool is one of Tools.
func Ends(tool string) bool { return tool == finish || tool == giveUp }

// Ending is how an author has ended: with a message, or with its reason for giving up.
type Ending struct {
	Message Message
	GiveUp  string
}

// ReadEnding reads a call of one of Tools. Earlier is the results of the calls before it in
// its reply, and last says that none follows. The error is text for the model.
func ReadEnding(call llm.Call, earlier []string, last bool) (Ending, error) {
	var args struct{ Subject, Body, Reason string }
	switch err := json.Unmarshal(call.Arguments, &args); {
	case call.Invalid != "":
		return Ending{}, errors.New(call.Invalid)
	case err != nil:
		return Ending{}, errors.New("each argument must be a string")
	case call.Name == giveUp && strings.TrimSpace(args.Reason) == "":
		return Ending{}, errors.New("give the reason")
	case call.Name == giveUp:
		return Ending{GiveUp: args.Reason}, nil
	case strings.TrimSpace(args.Subject) == "":
		return Ending{}, errors.New("give a subject")
	case !last:
		return Ending{}, errors.New("this must be the last call of its reply, so the work is not handed in yet")
	}
	for _, result := range earlier { // the author wrote its message before it saw these
		if failure.MatchString(result) {
			return Ending{}, errors.New("an earlier call in this reply failed, so the work is not handed in yet")
		}
	}
	return Ending{Message: NewMessage(args.Subject, args.Body)}, nil
}

// failure matches the result of a call that was refused, that went wrong, or whose command did.
var failure = regexp.MustCompile(`\A(Error|Refused): |(?m)^(Error: its edits were undone|\[exit code [^0]|\[the command ran out of time)`)
