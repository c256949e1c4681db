package activities

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/mcp"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
)

// ProjectEnv is one folder that a worker serves, and the work running for it.
type ProjectEnv struct {
	Name, Dir string
	// TrustDefaultBranch accepts tracked files that are just what the default branch has.
	TrustDefaultBranch bool

	place         store.Place
	home          store.Home
	cache         string
	vault         *secrets.Vault
	tools         *mcp.Pool
	halt          atomic.Pointer[store.Halt]
	haltReported  atomic.Bool // whether the Project workflow last heard that the file exists
	noHaltPending atomic.Bool // the Project workflow has told us that no halt is pending

	// targets are those of the last sound config, so that a broken one can be told of.
	targets atomic.Pointer[config.Notifications]
	console atomic.Pointer[config.Console] // likewise, for the messages' links

	cycleWait atomic.Pointer[limiter.Stopwatch] // for command slots, of the latest cycle
	slotWait  limiter.Stopwatch                 // of all its work
	watched   atomic.Pointer[string]            // the default branch, as last recorded
	gitDir    os.FileInfo                       // as it was at the start
	activity  *store.Activity

	mu      sync.Mutex
	running map[context.Context]context.CancelCauseFunc
}

// NewProjectEnv prepares to serve the project in an absolute folder.
func NewProjectEnv(name, dir string) (*ProjectEnv, error) {
	cache, err := workspace.CacheDir(dir)
	if err != nil {
		return nil, err
	}
	place := store.Locate(dir)
	p := &ProjectEnv{
		Name: name, Dir: dir, place: place, home: place.Home, cache: cache, vault: secrets.OfProcess(), tools: mcp.NewPool(),
		running: map[context.Context]context.CancelCauseFunc{},
	}
	p.tools.Dir = dir
	p.cycleWait.Store(new(limiter.Stopwatch))
	p.gitDir, _ = os.Stat(filepath.Dir(place.Private)) // outside a repository there is none
	p.ReloadHalt()
	return p, nil
}

// Serve shows `ooda halt` whether this process works on the project, until Release.
func (p *ProjectEnv) Serve() (err error) {
	p.activity, err = p.home.Serve()
	return err
}

// Release ends what the project holds in this process.
func (p *ProjectEnv) Release() {
	p.StopTools()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity.Close()
	p.activity = nil
}

// ErrMoved says that a project's folder is no longer where its worker found it.
var ErrMoved = errors.New("the project's folder has been moved or deleted: start ooda again where it is now")

// Moved reports whether that is so. A HALT file in the new place could not be seen.
func (p *ProjectEnv) Moved() bool {
	now, err := os.Stat(filepath.Dir(p.place.Private))
	return p.gitDir != nil && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, p.gitDir))
}

// Place says where the project's files are.
func (p *ProjectEnv) Place() store.Place { return p.place }

// ReloadHalt reads where the second HALT file is, which works even with a broken config.
func (p *ProjectEnv) ReloadHalt() { p.halt.Store(new(trust.HaltOf(context.Background(), p.place))) }

// Halted reports whether a HALT file exists, cheaply enough to poll.
func (p *ProjectEnv) Halted() bool { return p.halt.Load().Exists() }

// HaltChanged reports whether halted differs from what the Project workflow last heard, and takes it as told.
func (p *ProjectEnv) HaltChanged(halted bool) bool { return p.haltReported.Swap(halted) != halted }

// Busy reports whether any work is running for the project.
func (p *ProjectEnv) Busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.running) > 0
}

// Queued reports whether the project has work, all of which waits for a command slot.
func (p *ProjectEnv) Queued() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.running) > 0 && p.slotWait.Waiting() >= len(p.running)
}

// Interrupt ends all of the project's running work: commands are killed and
// model calls dropped. It needs no Temporal.
func (p *ProjectEnv) Interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.running {
		cancel(errHalted)
	}
}

// StopTools ends the project's MCP servers. They start again when they are needed.
func (p *ProjectEnv) StopTools() { p.tools.Close() }

func (p *ProjectEnv) untilHalt(ctx context.Context) (watched context.Context, done func()) {
	watched, cancel := context.WithCancelCause(limiter.WithStopwatch(ctx, &p.slotWait))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[watched] = cancel
	p.activity.SetWorking(true)
	return watched, func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, watched)
		p.activity.SetWorking(len(p.running) > 0)
	}
}

// scrub takes secrets and this machine's paths out of text that is bound for history.
func (p *ProjectEnv) scrub(text string) string { return p.trimPaths(p.vault.Redact(text)) }

func (p *ProjectEnv) trimPaths(text string) string {
	text = strings.ReplaceAll(text, p.cache+"/", "")
	for _, before := range []string{" ", `"`, "'"} { // only where a path starts: /app is also the end of /src/app
		text = strings.ReplaceAll(text, before+p.Dir+"/", before)
		text = strings.ReplaceAll(text, before+p.home.Path()+"/", before)
	}
	return text
}
