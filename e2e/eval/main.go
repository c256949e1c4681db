// Command eval makes bugs from the history of git repositories, has the ooda
// binary fix them with your model, and reports fixes, stops, tokens and cost.
//
// A bug is the parent of a fix, with that fix's tests and without its source. It
// counts only if the fix is green and the bug red, in the sandbox. ooda then runs
// at Level 3, proposing only. Nobody answers its questions, and only its first
// change counts. That is "fixed" if it edits no test, and a fresh copy of it is
// green with at least as many tests passed as upstream.
//
// A model may have seen a public fix in its training, so prefer recent ones.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	config, list, out, binary string
	bugs                      []string
	newest, parallel          int
	capUSD                    float64
	timeout                   time.Duration
	checkOnly                 bool
}

func main() {
	var o options
	flag.StringVar(&o.config, "config", "", "an ooda config `file`, of which llm, author and sandbox are used")
	flag.StringVar(&o.list, "bugs", "", "a `file` with one URL or URL#COMMIT a line")
	flag.StringVar(&o.out, "out", "", "an empty `folder` for the repositories and the results (default: a temporary one)")
	flag.StringVar(&o.binary, "ooda", "", "the `binary` to drive (default: built from this tree)")
	flag.IntVar(&o.newest, "newest", 3, "how many fixes to take from a URL with no commit")
	flag.IntVar(&o.parallel, "parallel", 2, "how many bugs to work on at once")
	flag.Float64Var(&o.capUSD, "cap", 0, "the cap on a change, in `dollars` (default: ooda's own)")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "the limit for one bug")
	flag.BoolVar(&o.checkOnly, "check", false, "only check that each bug is red without its source and green with it; calls no model")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./e2e/eval -config FILE [flags] [URL | URL#COMMIT]...")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.bugs = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, stdout, stderr io.Writer) error {
	if o.newest < 1 || o.parallel < 1 || o.capUSD < 0 || o.timeout <= 0 {
		return errors.New("-newest, -parallel, -cap and -timeout take a number above 0")
	}
	wanted, err := readList(o.list, o.bugs)
	if err != nil {
		return err
	}
	e := evaluation{options: o}
	if e.settings, err = readSettings(o); err != nil {
		return err
	}
	if e.out, err = emptyFolder(o.out); err != nil {
		return err
	}
	fmt.Fprintln(stderr, "Working in", e.out)
	clones := filepath.Join(e.out, "upstream")
	defer func() { _ = os.RemoveAll(clones) }()
	bugs, err := findBugs(ctx, clones, wanted, o.newest)
	if err != nil {
		return err
	}
	if e.binary, err = findBinary(ctx, o.binary, e.out); err != nil {
		return err
	}

	results, done := make([]result, len(bugs)), make(chan int)
	go func() {
		var group errgroup.Group
		group.SetLimit(o.parallel)
		for i, b := range bugs {
			group.Go(func() error {
				results[i] = e.evaluate(ctx, b)
				done <- i
				return nil
			})
		}
		_ = group.Wait() // each error is in its result
		close(done)
	}()
	for i := range done {
		fmt.Fprintf(stderr, "%s: %s\n", results[i].Bug, results[i].Outcome)
	}
	return report(stdout, e.out, results)
}

func emptyFolder(path string) (string, error) {
	if path == "" {
		return os.MkdirTemp("", "ooda-eval-")
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty: give -out a new folder", path)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
