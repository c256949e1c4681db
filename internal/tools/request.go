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
	req := Request{Tool: call.Name, Input: string(call.Arguments), Mutates: true, Detail: string(call.Arguments)}
	subject := req.Input
	if !mcp.IsTool(call.Name) {
		args, err := decode(call)
		if err != nil {
			return Request{}, err
		}
		req, subject = describe(call.Name, args)
	}
	req.Summary = plain.Line(call.Name+" "+subject, maxSummaryBytes)
	return req, nil
}

func describe(tool string, args arguments) (req Request, subject string) {
	if tool == bash {
		// Shown on one line, or without its carriage returns, it would read as another command.
		exact := strings.ReplaceAll(args.Command, "\r", "␍")
		return Request{Tool: tool, Input: args.Command, Mutates: true, Detail: exact}, strings.ReplaceAll(strings.TrimSpace(exact), "\n", " ⏎ ")
	}
	name := path.Clean(args.target(tool))
	req = Request{Tool: tool, Input: name, Mutates: Edits(tool), Detail: name}
	switch tool {
	case fileWrite:
		req.Detail = fmt.Sprintf("%s, the whole file:\n%s", name, marked("+", *args.Content))
	case fileEdit:
		where := "once"
		if args.ReplaceAll {
			where = "everywhere"
		}
		req.Detail = fmt.Sprintf("%s, %s:\n%s\n%s", name, where, marked("-", args.OldString), marked("+", *args.NewString))
	case grep, glob:
		req.Detail = args.Pattern + " in " + name
		return req, req.Detail
	}
	return req, name
}

func marked(mark, text string) string { return mark + strings.ReplaceAll(text, "\n", "\n"+mark) }

// Resolve returns the request with its path relative to the checkout and after
// symbolic links. A path that leaves the checkout stays one that does.
func (r Runner) Resolve(req Request) Request {
	if !takesPath(req.Tool) {
		return req
	}
	if resolved, err := r.follow(r.relative(req.Input)); err == nil && resolved != req.Input {
		if resolved != r.relative(req.Input) {
			req.Summary = plain.Line(req.Summary+" (a link to "+resolved+")", 2*maxSummaryBytes)
			req.Detail = "(a link to " + resolved + ") " + req.Detail
		}
		req.Input = resolved
	}
	return req
}

// Check is permissions.Check for a request from Describe. It judges a path both
// as named and after Resolve, so that no link dodges a rule on either name.
func (r Runner) Check(p config.Permissions, req Request) permissions.Verdict {
	v := permissions.Check(p, req.Tool, r.Resolve(req).Input)
	if !takesPath(req.Tool) {
		return v
	}
	// Only restrictions bear on the name: an approval is saved for the real file.
	p.DefaultMode = config.ModeAllow
	return permissions.Stricter(v, permissions.Check(p, req.Tool, r.relative(req.Input)))
}

func takesPath(tool string) bool { return tool != bash && !mcp.IsTool(tool) }
