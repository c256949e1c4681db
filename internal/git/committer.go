package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

const (
	ownName  = "ooda"
	ownEmail = "ooda@localhost"
	// SignTimeout ends a wait for a passphrase that nobody is there to give.
	SignTimeout = time.Minute
)

// signerVariables lead a signing program to its keys and its agent.
var signerVariables = []string{"GNUPGHOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}

// Committer vouches for a commit, whose author is always ooda. The zero value is ooda itself, which signs nothing.
type Committer struct {
	name, email   string
	sign, signOff bool
	settings      []string // for signing, as key=value
	ignored       string   // a key by which the repository's own config names a program
}

// Signs reports whether the commits get a signature.
func (c Committer) Signs() bool { return c.sign }

// String says how commits are made.
func (c Committer) String() string {
	var how []string
	if c.sign {
		how = append(how, "signed")
	}
	if c.signOff {
		how = append(how, "signed off")
	}
	if len(how) == 0 {
		return "authored by ooda, and not signed"
	}
	return fmt.Sprintf("authored by ooda, and %s by %s <%s>", strings.Join(how, " and "), c.name, c.email)
}

// SignOff returns the committer's Signed-off-by trailer, or "" if they do not sign off.
func (c Committer) SignOff() string {
	if !c.signOff {
		return ""
	}
	return "Signed-off-by: " + c.name + " <" + c.email + ">"
}

// Committer is the operator where their git config signs or signs off, since a
// forge holds both against the committer. Otherwise it is ooda.
func (r *Repo) Committer(ctx context.Context) (c Committer, err error) {
	records, err := r.git.records(ctx, "config", "-z", "--show-scope", "--get-regexp",
		`^(user\.(name|email|signingkey)|commit\.(gpgsign|signoff)|format\.signoff|gpg\..*)$`)
	if err != nil && !saidNo(err) {
		return c, err
	}
	for record := range slices.Chunk(records, 2) {
		if scope := record[0]; len(record) == 2 && scope != "command" { // those are ours
			c.set(record[1], scope == "global" || scope == "system", r.Root())
		}
	}
	switch {
	case !c.sign && !c.signOff:
		return Committer{}, nil
	case c.name == "" || c.email == "":
		return c, fault.Finalf("git is set to sign or sign off commits, but not in whose name: set user.name and user.email with `git config`")
	}
	return c, nil
}

// CommitterOf is the Committer of the repository in dir.
func CommitterOf(ctx context.Context, dir string) (Committer, error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return Committer{}, err
	}
	return repo.Committer(ctx)
}

// set takes in one entry of git's config. Only the user's and the system's files may name a
// program: a repository's can come with an archive, or include a tracked file.
func (c *Committer) set(entry string, mayNameProgram bool, root string) {
	key, value, hasValue := strings.Cut(entry, "\n")
	on := !hasValue || !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
	switch key {
	case "user.name":
		c.name = plain.Line(value, 200)
	case "user.email":
		c.email = plain.Line(value, 200)
	case "commit.gpgsign":
		c.sign = on
	case "commit.signoff", "format.signoff":
		c.signOff = on
	case "user.signingkey":
		if file := filepath.Join(root, value); value != "" && !filepath.IsAbs(value) && exists(file) { // we sign in another folder
			value = file
		}
		c.settings = append(c.settings, key+"="+value)
	case "gpg.format":
		c.settings = append(c.settings, key+"="+value)
	case "gpg.program", "gpg.openpgp.program", "gpg.x509.program", "gpg.ssh.program", "gpg.ssh.defaultkeycommand":
		if mayNameProgram {
			c.settings = append(c.settings, key+"="+value)
		} else {
			c.ignored = key
		}
	}
}

// Try proves that the committer can sign, on a commit that is thrown away.
func (c Committer) Try(ctx context.Context) error {
	if !c.sign {
		return nil
	}
	temp, discard, err := emptyGitDir(ctx)
	if err != nil {
		return err
	}
	defer discard()
	tree, err := temp.git.line(ctx, "write-tree")
	if err == nil {
		_, err = temp.commitTree(ctx, tree, nil, "Try the signing key", c, time.Now())
	}
	return err
}

// signWith runs a commit-tree that signs.
func (c Committer) signWith(ctx context.Context, git runner, args []string) (string, error) {
	for _, name := range signerVariables {
		if value := os.Getenv(name); value != "" {
			git = git.withEnv(name + "=" + value)
		}
	}
	limited, cancel := context.WithTimeout(ctx, SignTimeout)
	defer cancel()
	commit, err := git.withConfig(c.settings...).line(limited, append(args, "--gpg-sign")...)
	var why string
	switch exit, failed := errors.AsType[*exitError](err); {
	case failed:
		why = plain.Line(exit.summary(), 200)
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		why = "it waited for a passphrase or a touch"
	default:
		return commit, err
	}
	remedy := "Make user.signingkey usable with no prompt, as through ssh-agent or gpg-agent"
	if c.ignored != "" {
		remedy = "ooda runs no program that a repository's config names, so set " + c.ignored + " with `git config --global`"
	}
	return "", fault.Finalf("commit.gpgsign is set, and git cannot sign. %s (%s)", remedy, why)
}

var trailerBlock = regexp.MustCompile(`\n\n([\w-]+: .*(\n|$))+$`)

// signedOff ends a message with the committer's sign-off, beside any trailers that it has.
func (c Committer) signedOff(message string) string {
	switch block := trailerBlock.FindString(message); {
	case !c.signOff || strings.Contains(block+"\n", "\n"+c.SignOff()+"\n"):
		return message
	case block != "":
		return message + "\n" + c.SignOff()
	}
	return message + "\n\n" + c.SignOff()
}

func (c Committer) identity() []string {
	return []string{
		"GIT_AUTHOR_NAME=" + ownName, "GIT_AUTHOR_EMAIL=" + ownEmail,
		"GIT_COMMITTER_NAME=" + cmp.Or(c.name, ownName), "GIT_COMMITTER_EMAIL=" + cmp.Or(c.email, ownEmail),
	}
}
