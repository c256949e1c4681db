package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
)

const maxPathBytes = 4096

// arguments holds those of every built-in tool. A pointer tells empty text from none.
type arguments struct {
	Command    string  `json:"command"`
	FilePath   string  `json:"file_path"`
	Content    *string `json:"content"`
	OldString  string  `json:"old_string"`
	NewString  *string `json:"new_string"`
	ReplaceAll boolean `json:"replace_all"`
	Offset     integer `json:"offset"`
	Limit      integer `json:"limit"`
	Pattern    string  `json:"pattern"`
	Path       string  `json:"path"`
	Glob       string  `json:"glob"`
	Context    integer `json:"context"`
	Timeout    integer `json:"timeout"`
	Keep       boolean `json:"keep"`
}

// Small models put numbers and booleans in quotes; these types accept that.
type (
	integer int
	boolean bool
)

func (n *integer) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	value, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
	if err != nil {
		return errors.New("offset, limit, context and timeout must be whole numbers")
	}
	*n = integer(value)
	return nil
}

func (b *boolean) UnmarshalJSON(data []byte) error {
	*b = boolean(strings.EqualFold(strings.Trim(string(data), `"`), "true"))
	return nil
}

func decode(call llm.Call) (arguments, error) {
	var args arguments
	if call.Invalid != "" {
		return args, errors.New(call.Invalid)
	}
	if len(call.Arguments) > 0 {
		if err := json.Unmarshal(call.Arguments, &args); err != nil {
			return args, badArguments(err)
		}
	}
	return args, args.validate(call.Name)
}

func badArguments(err error) error {
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return fmt.Errorf("%s must be a string", mistyped.Field)
	}
	return fmt.Errorf("the arguments are unusable: %w", err)
}

func (a arguments) validate(tool string) error {
	given := map[string]bool{
		"command": strings.TrimSpace(a.Command) != "", "file_path": a.FilePath != "", "content": a.Content != nil,
		"old_string": a.OldString != "", "new_string": a.NewString != nil, "pattern": a.Pattern != "",
	}
	fields, known := required[tool]
	if !known {
		return fmt.Errorf("there is no tool named %q; use one of those that you were given", plain.Line(tool, 80))
	}
	for _, field := range fields {
		if !given[field] {
			return fmt.Errorf("%s is missing or empty; %s needs %s", field, tool, strings.Join(fields, ", "))
		}
	}
	if name := a.target(tool); len(name) > maxPathBytes || strings.ContainsRune(name+a.Command, 0) {
		return errors.New("the path is too long, or an argument holds a NUL character")
	}
	return nil
}

// target is the file or folder that a file tool works on.
func (a arguments) target(tool string) string {
	if tool == grep || tool == glob {
		return cmp.Or(a.Path, ".")
	}
	return a.FilePath
}
