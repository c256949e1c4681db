package starter

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/starter/internal/operator"
)

func terminal[S any](stream S) (*os.File, bool) {
	file, ok := any(stream).(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// interactive reports whether a person can be asked.
func (a *app) interactive() bool {
	_, ok := terminal(a.in)
	return ok
}

// prompt asks a question, and returns the answer with its first word in lower case.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.err, plain.Text(question), " ")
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

// agrees asks a question to which anything but yes means no.
func (a *app) agrees(ctx context.Context, question string) (bool, error) {
	answer, err := a.prompt(ctx, question+" [y/N]")
	return answer == "y" || answer == "yes", err
}

// confirm returns nil if the operator has said yes, by flag or at a terminal.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !a.interactive() {
		return usagef("this needs a confirmation, and there is no terminal: add --yes")
	}
	agreed, err := a.agrees(ctx, question)
	if err == nil && !agreed {
		err = operator.Errorf(operator.Failed, "nothing was changed")
	}
	return err
}
