package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
)

type outcome string

const (
	fixed      outcome = "fixed"
	notFixed   outcome = "not fixed"
	permission outcome = "stopped for a permission"
	capped     outcome = "stopped at the cap"
	gaveUp     outcome = "gave up"
	checked    outcome = "checked"
	skipped    outcome = "skipped" // the commit makes no bug here
	errored    outcome = "error"
)

type result struct {
	Bug     string  `json:"bug"`
	URL     string  `json:"url"`
	Commit  string  `json:"commit"`
	Outcome outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
	Subject string  `json:"subject,omitempty"`
	llm.Usage
	NextCall *nextCall `json:"next_call,omitempty"`
}

// report prints the results as Markdown and saves them. It fails if they are not whole.
func report(w io.Writer, dir string, results []result) error {
	text := markdown(results)
	fmt.Fprint(w, text)
	data, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	for name, content := range map[string]string{"results.json": string(data) + "\n", "results.md": text} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	switch counts := count(results); {
	case counts[errored] > 0:
		return fmt.Errorf("%d of %d ended in an error: the logs are in %s", counts[errored], len(results), dir)
	case counts[skipped] == len(results):
		return fmt.Errorf("none of these commits makes a bug here: the logs are in %s", dir)
	}
	return nil
}

func count(results []result) map[outcome]int {
	counts := map[outcome]int{}
	for _, r := range results {
		counts[r.Outcome]++
	}
	return counts
}

func markdown(results []result) string {
	var out strings.Builder
	out.WriteString("| Bug | Outcome | Calls | Tokens in | Cached | Out | Cost | Subject, or why |\n|---|---|---|---|---|---|---|---|\n")
	row := func(name, outcome string, u llm.Usage, note string) {
		fmt.Fprintf(&out, "| %s | %s | %d | %d | %d | %d | $%.4f | %s |\n",
			cell(name), outcome, u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens, u.Cost.Float(), cell(note))
	}
	var total llm.Usage
	early := 0
	for _, r := range results {
		note := r.Detail
		if r.Outcome == fixed {
			note = r.Subject
		}
		if call := r.NextCall; call != nil {
			note = fmt.Sprintf("$%.4f was left, and the next call would cost about $%.4f", call.Left.Float(), call.Price.Float())
			if call.Fitted {
				early++
			}
		}
		row(r.Bug, string(r.Outcome), r.Usage, note)
		total.Calls += r.Calls
		total.InputTokens += r.InputTokens
		total.CachedTokens += r.CachedTokens
		total.OutputTokens += r.OutputTokens
		total.Cost += r.Cost
	}
	row("All", "", total, "")

	n := count(results)
	if n[checked] > 0 {
		fmt.Fprintf(&out, "\n%d of %d are red without their source and green with it.\n", n[checked], len(results))
		return out.String()
	}
	fmt.Fprintf(&out, "\nFixed %d of %d. Stopped for a permission: %d. Stopped at the cap: %d, of which %d while a call still fitted. "+
		"Gave up: %d. Not fixed: %d. Errors: %d. Skipped, and not counted: %d.\n",
		n[fixed], len(results)-n[skipped], n[permission], n[capped], early, n[gaveUp], n[notFixed], n[errored], n[skipped])
	return out.String()
}

var markup = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`)

// cell keeps what a model or a repository wrote from ending the cell, or from becoming a link.
func cell(text string) string { return markup.Replace(plain.Line(text, 300)) }
