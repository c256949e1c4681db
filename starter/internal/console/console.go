// Package console is a project's pages: served live, where a maintainer reads and
// answers, or written out as one file, the report. They are rendered here, load
// nothing from elsewhere, and need no script. All text goes through html/template,
// so what came from outside stays text.
//
// Pages are read from the snapshot and the journal, so they cost Temporal nothing and
// work while it is down. Between requests, a console does nothing at all.
package console

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

const (
	readTimeout = 30 * time.Second
	idleTimeout = 2 * time.Minute
)

// Options says what a console serves, and where.
type Options struct {
	Listen     string   // HOST:PORT; none is a free port on loopback
	PublicURLs []string // at which a proxy serves it
	Dir        store.ConsoleDir
	Projects   func() []worker.ProjectRef
	// Troubles is set for a worker, whose first page lists its projects. It says which of them nothing runs.
	Troubles func() []string
	Log      *slog.Logger
}

// Server is a console that is being served.
type Server struct {
	Info store.Console

	options  Options
	http     http.Server
	withdraw func()
	temporal atomic.Pointer[operator.Connection]
	homes    sync.Map // by folder: its store.Home, which cannot move while it is served
	queues   sync.Map // by folder: its *formQueue
}

// Serve starts a console. Call it before any work starts: from then on, no confined command reaches its port.
func Serve(o Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(o.Listen, config.Default().Console.Listen))
	if err != nil {
		return nil, operator.Errorf(operator.Invalid, "the console cannot be served (%v): free that address, or give another in console.listen or to `worker --console`", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	s := &Server{options: o, Info: store.Console{Port: address.Port, Dir: o.Dir, Console: state.Console{
		URL: "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)), PublicURL: cmp.Or(o.PublicURLs...),
	}}}
	if s.withdraw, err = o.Dir.Announce(s.Info); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("the console cannot be served: %w", err)
	}
	s.http.Handler, s.http.ErrorLog = s.routes(), slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn)
	s.http.ReadTimeout, s.http.IdleTimeout = readTimeout, idleTimeout
	go func() { _ = s.http.Serve(listener) }() // until Close
	return s, nil
}

// Connect gives the console the Temporal through which it answers. Without one it can only show and halt.
func (s *Server) Connect(c *operator.Connection) { s.temporal.Store(c) }

// Close stops serving.
func (s *Server) Close() {
	_ = s.http.Close()
	s.withdraw()
}

func (s *Server) routes() http.Handler {
	private := http.NewServeMux()
	private.HandleFunc("GET /{$}", s.firstPage)
	private.HandleFunc("GET /live.js", serveScript)
	private.HandleFunc("POST /halt", s.haltAll)
	private.HandleFunc("POST /resume", s.resumeAll)
	private.HandleFunc("POST /signout", s.signOut)
	private.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) { s.fail(w, s.newFrame(w, r), errNotFound) })
	for path, show := range map[string]pageFunc{
		"{$}": projectPage, "change/{id}": changePage, "incident/{id}": incidentPage, "flaky": flakyPage, "history": historyPage, "task": taskPage,
	} {
		private.Handle("GET /p/{project}/"+path, s.page(show))
	}
	private.HandleFunc("GET /p/{project}/change/{id}/diff", s.wholeDiff)
	private.HandleFunc("POST /p/{project}/halt", s.halt)
	for path, act := range map[string]formFunc{
		"change/{id}": answerChange, "action/{id}": answerAction, "task": addTask, "resume": resume,
	} {
		private.Handle("POST /p/{project}/"+path, s.form(act))
	}

	public := http.NewServeMux()
	public.HandleFunc("GET /signin", s.signIn)
	public.HandleFunc("POST /signin", s.signIn)
	public.Handle("/", s.signedIn(private))
	return s.guard(public)
}
