package console

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// stampLife is how long a page may stand although its snapshot has not changed: time passes, and the head moves.
const stampLife = 20 * time.Second

// frame is what every page has around it.
type frame struct {
	Title, Tab string
	User       string
	Fleet      bool
	Here       string // the page's own path
	Reply      string // to the form that led here

	Project     string
	Base        string // the path of its first page
	Halt        store.HaltState
	WorkflowURL string

	// Stamp is the ETag of a page that updates itself. It differs whenever there may be something new.
	Stamp   string
	Working bool
	// Asked names the question that the page can say yes to. While it is set, no other takes its place unseen.
	Asked string

	typed string // into the form that was sent
}

// HaltShown binds a resume to the halt that its sender saw.
func (f frame) HaltShown() string { return fingerprint(f.Halt.Reason) }

func isPoll(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }

func (s *Server) newFrame(w http.ResponseWriter, r *http.Request) frame {
	f := frame{User: userOf(r), Fleet: s.options.Troubles != nil, Here: r.URL.EscapedPath(), typed: r.PostFormValue("text")}
	if r.Method != http.MethodGet {
		f.Here = ownPath(r.PostFormValue("back"))
	} else if reply := s.cookieValue(r, "reply"); reply != "" && !isPoll(r) {
		f.Reply, _ = url.QueryUnescape(reply)
		http.SetCookie(w, s.cookie(r, "reply", "", -time.Second))
	}
	return f
}

// request is an HTTP request about one project, with that project opened.
type request struct {
	*http.Request
	frame   frame
	project *operator.Project
	// state and status are read for a page, and not for a form.
	state  *state.State
	status state.Status
}

func (s *Server) lookUp(r *http.Request) (worker.ProjectRef, error) {
	projects := s.options.Projects()
	if at := slices.IndexFunc(projects, func(p worker.ProjectRef) bool { return p.Name == r.PathValue("project") }); at >= 0 {
		return projects[at], nil
	}
	return worker.ProjectRef{}, errNotFound
}

// open reads a project's config afresh, as each command does.
func (s *Server) open(ref worker.ProjectRef) (*operator.Project, error) {
	p, err := operator.Open(ref.Dir)
	if err != nil {
		return nil, err
	}
	if p.Dir != ref.Dir { // or a repository around it would stand in for one that is gone
		return nil, operator.Errorf(operator.Failed, "%s is no longer a git repository", ref.Dir)
	}
	p.Config.Project.Name, p.Via = ref.Name, s.temporal.Load() // a new name counts from the next start
	return p, nil
}

func (s *Server) home(ref worker.ProjectRef) store.Home {
	home, known := s.homes.Load(ref.Dir)
	if !known {
		home = store.HomeOf(ref.Dir)
		s.homes.Store(ref.Dir, home)
	}
	return home.(store.Home)
}

// newRequest returns a request even with an error, since the error's page needs its frame.
func (s *Server) newRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	v := &request{Request: r, frame: s.newFrame(w, r)}
	ref, err := s.lookUp(r)
	if err != nil {
		return v, err
	}
	v.frame.Project, v.frame.Base = ref.Name, config.ProjectPath(ref.Name)
	if v.project, err = s.open(ref); err == nil {
		v.frame.Halt, v.frame.WorkflowURL = v.project.HaltFile().Read(), v.project.Via.WorkflowURL(workflows.ProjectID(ref.Name))
	}
	return v, err
}

// pageFunc returns the name of a page's template, and what that draws.
type pageFunc func(*request) (template string, view any, err error)

func (s *Server) page(show pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		stamp := s.stamp(r)
		if r.Header.Get("If-None-Match") == stamp {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		v, err := s.newRequest(w, r)
		if err == nil {
			v.status, v.state, err = v.project.SavedStatus(r.Context())
		}
		if err != nil {
			s.fail(w, v.frame, err)
			return
		}
		v.frame.Stamp, v.frame.Working = stamp, engine.Working(v.state)
		if name, view, err := show(v); err != nil {
			s.fail(w, v.frame, err)
		} else {
			s.render(w, http.StatusOK, name, view)
		}
	}
}

// stamp costs one stat, which is all that an open page asks of a quiet project.
func (s *Server) stamp(r *http.Request) string {
	var written int64
	if ref, err := s.lookUp(r); err == nil {
		if info, err := os.Stat(s.home(ref).SnapshotPath()); err == nil {
			written = info.ModTime().UnixNano()
		}
	}
	return `"` + fingerprint(written, time.Now().Truncate(stampLife).Unix()) + `"`
}

// titled returns the request's frame for a page.
func (v *request) titled(tab, title string) frame {
	f := v.frame
	f.Tab, f.Title = tab, title
	return f
}
