// Package demo makes the small repository on which `ooda demo` runs, and serves its site.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
)

//go:embed shop
var files embed.FS

const endpointsKey = "health_endpoints"

// Create writes the shop into an empty folder, and commits all of it but the config.
func Create(ctx context.Context, dir string) error {
	shop, err := fs.Sub(files, "shop")
	if err == nil {
		err = os.CopyFS(dir, shop)
	}
	if err != nil {
		return fmt.Errorf("write the demo's files: %w", err)
	}
	if err := git(ctx, dir, "init", "--quiet", "--initial-branch=main"); err != nil {
		return err
	}
	for _, key := range []string{"commit.gpgsign", "commit.signoff", "format.signoff"} { // the user's name and key have no place here
		if err := git(ctx, dir, "config", key, "false"); err != nil {
			return err
		}
	}
	if err := commit(ctx, dir, "The shopkeeper", "Open the shop", "README.md", "cart.sh", "test.sh", "products", "site", "skills"); err != nil {
		return err
	}
	return trust.AcceptTree(ctx, store.Locate(dir)) // they are ooda's own files
}

// work is a day's commits. Each replaces some text in a file, or with none adds to its end.
var work = []struct{ author, subject, file, old, new string }{
	{"The buyer", "Sell chai", "products/prices.csv", "", "Chai,3.75\n"},
	{"The shopkeeper", "Note the opening hours", "README.md", "", "\nThe shop opens at nine.\n"},
	{"The developer", "Tidy the discount", "cart.sh", "-ge 10", "-gt 10"},
	{"The buyer", "Raise the price of coffee", "products/prices.csv", "Coffee,4.00", "Coffee,4.20"},
	{"The developer", "Test an empty cart", "test.sh", "check \"two", "check \"none cost nothing\" \"$(total 350 0)\" 0\ncheck \"two"},
	{"The buyer", "Sell mate", "products/prices.csv", "", "Mate,4.50\n"},
	{"The shopkeeper", "Close on Sundays", "README.md", "at nine.", "at nine, but not on Sundays."},
}

// Work makes a day's commits, one of which breaks a test, and returns how many.
func Work(ctx context.Context, dir string) (commits int, err error) {
	for _, edit := range work {
		file := filepath.Join(dir, edit.file)
		before, err := os.ReadFile(file)
		after := string(before) + edit.new
		if edit.old != "" {
			after = strings.Replace(string(before), edit.old, edit.new, 1)
		}
		if err := errors.Join(err, os.WriteFile(file, []byte(after), 0o644), commit(ctx, dir, edit.author, edit.subject, edit.file)); err != nil {
			return 0, err
		}
	}
	return len(work), nil
}

func commit(ctx context.Context, dir, author, subject string, files ...string) error {
	if err := git(ctx, dir, append([]string{"add", "--"}, files...)...); err != nil {
		return err
	}
	return git(ctx, dir, "-c", "user.name="+author, "-c", "user.email=shop@example.com", "commit", "--quiet", "--message="+subject)
}

// git runs without the user's config, whose hooks or signing could stop a commit.
func git(ctx context.Context, dir string, args ...string) error {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = dir
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	command.Env = append(command.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("the demo needs git, which is not on the PATH: install it")
	}
	if err != nil {
		return fmt.Errorf("make the demo's repository: %w: %s", err, output)
	}
	return nil
}

// Site serves the shop's working tree on loopback, so that a merge is a deploy.
type Site struct {
	URL    string
	dir    string
	server *http.Server
}

// Serve starts the site of the shop in dir, and names its pages in the config as health endpoints.
func Serve(ctx context.Context, dir string) (*Site, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serve the demo's site: %w", err)
	}
	site := &Site{URL: "http://" + listener.Addr().String(), dir: dir, server: &http.Server{
		Handler: http.FileServerFS(os.DirFS(filepath.Join(dir, "site"))), ReadHeaderTimeout: time.Minute,
	}}
	if err := store.SetConfig(dir, endpointsKey, []string{site.URL + "/", site.URL + "/prices.html"}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() { _ = site.server.Serve(listener) }() // it ends with Close
	return site, nil
}

// Close stops the site and takes it out of the config, so that later cycles do not probe a port that is no longer ours.
func (s *Site) Close() error {
	return errors.Join(store.SetConfig(s.dir, endpointsKey, []string{}), s.server.Close())
}
