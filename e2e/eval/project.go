package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// settings are the config keys to set over what `ooda init` writes, with their values.
type settings map[string]json.RawMessage

// readSettings takes the author and the sandbox from the user's config, and nothing that could reach their forge or their people.
func readSettings(o options) (settings, error) {
	set := settings{"safety.min_cycle_interval_minutes": json.RawMessage("0")}
	if o.capUSD > 0 {
		set["skills.dev-cycle.cost_limit_usd"] = fmt.Append(nil, o.capUSD)
	}
	var given struct{ LLM, Author, Sandbox map[string]json.RawMessage }
	if o.config != "" {
		data, err := os.ReadFile(o.config)
		if err != nil {
			return nil, err
		}
		if data, err = hujson.Standardize(bytes.TrimPrefix(data, []byte("\ufeff"))); err == nil {
			err = json.Unmarshal(data, &given)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is no ooda config in UTF-8: %w", o.config, err)
		}
	}
	if len(given.LLM)+len(given.Author) == 0 && !o.checkOnly {
		return nil, errors.New("give -config a file with an llm or an author, as docs/models.md shows")
	}
	for name, section := range map[string]settings{"llm": given.LLM, "author": given.Author, "sandbox": given.Sandbox} {
		for key, value := range section {
			set[name+"."+key] = value
		}
	}
	return set, nil
}

func findBinary(ctx context.Context, given, dir string) (string, error) {
	if given != "" {
		path, err := exec.LookPath(given)
		if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	path := filepath.Join(dir, "ooda")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/ooda/ooda").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ooda: %w\n%s", err, out)
	}
	return path, nil
}

// project is a repository, and the binary to run in it. Its checkouts and its log lie beside it.
type project struct{ binary, dir string }

func (p project) cache() string { return p.dir + ".cache" }

// watch writes the config and runs the first cycle, which only tests.
func (p project) watch(ctx context.Context, set settings) (state.Status, error) {
	if _, err := p.ooda(ctx, "init"); err != nil {
		return state.Status{}, err
	}
	for key, value := range set {
		if err := store.SetConfig(p.dir, key, value); err != nil {
			return state.Status{}, err
		}
	}
	return p.cycle(ctx, "1")
}

func (p project) ooda(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, p.binary, args...)
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = p.dir, &stdout, &stderr
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, time.Minute
	// The user's own Temporal must not get these projects.
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") }),
		"TEMPORAL_CONFIG_FILE="+os.DevNull, "XDG_CACHE_HOME="+p.cache())
	err := command.Run()
	if err != nil {
		said := strings.TrimSpace(stderr.String())
		err = fmt.Errorf("ooda %s: %w: %s", args[0], errors.Join(err, ctx.Err()), said[strings.LastIndex(said, "\n")+1:])
	}
	earlier, _ := os.ReadFile(p.dir + ".log") // at first there is none
	log := fmt.Appendf(earlier, "$ ooda %s\n%s%s\n", strings.Join(args, " "), &stderr, &stdout)
	return stdout.Bytes(), errors.Join(err, os.WriteFile(p.dir+".log", log, 0o600))
}

func (p project) read(ctx context.Context, into any, args ...string) error {
	out, err := p.ooda(ctx, append(args, "--json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}

// cycle runs one cycle, or with "0" only carries a change on, until all that is open waits.
func (p project) cycle(ctx context.Context, cycles string) (status state.Status, err error) {
	if _, err = p.ooda(ctx, "run", "--cycles", cycles); err == nil {
		err = p.read(ctx, &status, "status")
	}
	return status, err
}

// removeCache frees the checkouts, whose dependencies can take hundreds of megabytes.
func (p project) removeCache() {
	_ = exec.Command("chmod", "-R", "u+w", p.cache()).Run() // Go's module cache is read-only
	_ = os.RemoveAll(p.cache())
}

// testsOf returns the counts of the last run on the default branch.
func testsOf(status state.Status) state.Tests {
	for _, domain := range status.Domains {
		if domain.Tests != nil {
			return *domain.Tests
		}
	}
	return state.Tests{}
}
