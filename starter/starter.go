// Package starter is the command line: flags and printing, one file a command.
// The work is done by its operator and doctor packages, and by package worker.
package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	sdk "go.temporal.io/sdk/worker"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/starter/internal/operator"
)

// exitCodes are documented, and scripts rely on them.
var exitCodes = map[operator.Kind]int{operator.Failed: 1, operator.Invalid: 2, operator.Halted: 3, operator.NotNow: 4}

// app is what every command has: its streams, and the folder to work on.
type app struct {
	in       io.Reader
	out, err io.Writer
	dir      string // as given
	json     bool   // --json was given
	program  string // how the operator calls this program, if not as "ooda"
}

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	sdk.SetBinaryChecksum(thisBuild().Version) // or each worker's start would hash the whole binary
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	return (&app{in: os.Stdin, out: os.Stdout, err: os.Stderr}).execute(ctx, os.Args[1:])
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := newRootCommand(a)
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.err)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		a.warn("%v\nRun `%s --help` for usage.", err, command.CommandPath())
		return exitCodes[operator.Invalid]
	case ctx.Err() != nil:
		a.warn("interrupted. Nothing is lost: the next `ooda run` or `ooda up` goes on from here.")
		return exitCodes[operator.Failed]
	}
	a.warn("%v", err)
	return exitCodes[operator.KindOf(err)]
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "ooda",
		Short:         "A durable agent that keeps a git repository healthy",
		Long:          "ooda observes a git repository, chooses what matters, writes a small tested change,\nand adjusts from what people merge or reject. Start with `ooda run` or `ooda demo`.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&a.dir, "dir", "C", ".", "work on the repository in this folder")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Run",
		newInitCommand(a), newRunCommand(a), newUpCommand(a), newDemoCommand(a), newServerCommand(a), newWorkerCommand(a),
	)
	group("Look",
		newStatusCommand(a), newConsoleCommand(a), newLogCommand(a), newDigestCommand(a), newShowCommand(a), newReportCommand(a), newLensCommand(a),
	)
	group("Steer",
		newHaltCommand(a), newResumeCommand(a), newApproveCommand(a), newReviseCommand(a), newRejectCommand(a), newTaskCommand(a),
		newRecheckCommand(a), newLevelCommand(a), newRevertCommand(a), newRollbackCommand(a), newCascadeCommand(a),
	)
	group("Set up",
		newTrustCommand(a), newDoctorCommand(a), newImportCommand(a), newSkillCommand(a), newPolicyCommand(a),
	)
	root.AddCommand(newVersionCommand(a))
	completeArguments(a, root)
	return root
}

// newParentCommand makes a command that only holds others, and takes an unknown one for the mistake that it is.
func newParentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(children...)
	return command
}

func (a *app) jsonFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

// usagef returns the error of a command line that must be corrected.
func usagef(format string, args ...any) error {
	return operator.Errorf(operator.Invalid, format, args...)
}

// say prints a line of the result. Like all that is printed, it cannot hold a terminal escape.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, plain.Text(fmt.Sprintf(format, args...)))
}

// sayIfAny prints text unless it is empty.
func (a *app) sayIfAny(text string) {
	if text != "" {
		a.say("%s", text)
	}
}

// warn prints a line of progress, a notice or an error.
func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.err, "ooda:", plain.Text(fmt.Sprintf(format, args...)))
}

// printResult prints a command's result: as JSON with --json, and otherwise with printText.
func printResult[T any](a *app, result T, printText func(*app, T)) error {
	if a.json {
		return printJSON(a, result)
	}
	printText(a, result)
	return nil
}

func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
