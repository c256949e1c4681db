package starter

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ooda/ooda/agent/plain"
)

func terminal[S any](stream S) (*os.File, bool) {
	file, ok := any(stream).(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// prompt asks a question, and returns the answer with its first word in lower case.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprint(a.err, plain.Text(question), " ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n') // the end of input is an empty answer
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		answers <- strings.TrimSpace(strings.ToLower(word) + " " + rest)
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// confirm returns nil if the operator has said yes, by flag or at a terminal.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if _, ok := terminal(a.in); !ok {
		return exitf(exitUsage, "this needs a confirmation, and there is no terminal: add --yes")
	}
	answer, err := a.prompt(ctx, question+" [y/N]")
	if err == nil && answer != "y" && answer != "yes" {
		err = exitf(exitFailed, "nothing was changed")
	}
	return err
}
