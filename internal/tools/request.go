package tools

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/mcp"
	"github.com/ooda/ooda/internal/permissions"
)

const maxSummaryBytes = 160

// Request is what a call asks for, in the forms that the permission check and a person need.
type Request struct {
	Tool    string
	Input   string // the command, the cleaned path, or an MCP call's JSON
	Mutates bool
	Summary string // one line
	Detail  string // the exact command or edit, neither clipped nor redacted
}

// Describe reads a call of a built-in or an MCP tool. The error is text for the model.
func Describe(call llm.Call) (Request, error) {
	if call.Invalid != "" {
		return Request{}, errors.New(call.Invalid)
	}
	r := Request{Tool: call.Name, Input: string(call.Arguments), Mutates: true, Detail: string(call.Arguments)}
	subject := r.Input
	if !mcp.IsTool(call.Name) {
		args, err := decode(call)
		if err != nil {
			return Request{}, err
		}
		r, subject = describe(call.Name, args)
	}
	r.Summary = plain.Line(call.Name+" "+subject, maxSummaryBytes)
	return r, nil
}

func describe(tool string, args arguments) (r Request, subject string) {
	if tool == bash {
		// Shown on one line, or without its carriage returns, it would read as another command.
		exact := strings.ReplaceAll(args.Command, "\r", "␍")
		return Request{Tool: tool, Input: args.Command, Mutates: true, Detail: exact}, strings.ReplaceAll(strings.TrimSpace(exact), "\n", " ⏎ ")
	}
	name := path.Clean(args.target(tool))
	r = Request{Tool: tool, Input: name, Mutates: Edits(tool), Detail: name}
	switch tool {
	case fileWrite:
		r.Detail = fmt.Sprintf("%s, the whole file:\n%s", name, marked("+", *args.Content))
	case fileEdit:
		where := "once"
		if args.ReplaceAll {
			where = "everywhere"
		}
		r.Detail = fmt.Sprintf("%s, %s:\n%s\n%s", name, where, marked("-", args.OldString), marked("+", *args.NewString))
	case grep, glob:
		r.Detail = args.Pattern + " in " + name
		return r, r.Detail
	}
	return r, name
}

func marked(mark, text string) string { return mark + strings.ReplaceAll(text, "\n", "\n"+mark) }

// Resolve returns the request with its path relative to the checkout and after
// symbolic links. A path that leaves the checkout stays one that does.
func (b Runner) Resolve(r Request) Request {
	if !takesPath(r.Tool) {
		return r
	}
	if resolved, err := b.follow(b.relative(r.Input)); err == nil && resolved != r.Input {
		if resolved != b.relative(r.Input) {
			r.Summary = plain.Line(r.Summary+" (a link to "+resolved+")", 2*maxSummaryBytes)
			r.Detail = "(a link to " + resolved + ") " + r.Detail
		}
		r.Input = resolved
	}
	return r
}

// Check is permissions.Check for a request from Describe. It judges a path both
// as named and after Resolve, so that no link dodges a rule on either name.
func (b Runner) Check(p config.Permissions, r Request) permissions.Verdict {
	v := permissions.Check(p, r.Tool, b.Resolve(r).Input)
	if !takesPath(r.Tool) {
		return v
	}
	// Only restrictions bear on the name: an approval is saved for the real file.
	p.DefaultMode = config.ModeAllow
	return permissions.Stricter(v, permissions.Check(p, r.Tool, b.relative(r.Input)))
}

func takesPath(tool string) bool { return tool != bash && !mcp.IsTool(tool) }
