package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

const (
	// parallelProjects is how many projects are read, or halted, at once.
	parallelProjects = 16
	// haltedWithAll starts the reason of a halt that was given to every project.
	haltedWithAll = "halted with all of the worker's projects"
)

type projectsView struct {
	frame
	Needy, Others []projectRow
	Troubles      []string
	HaltedWithAll int
}

type projectRow struct {
	Name                   string
	Verdict                state.Verdict
	HaltedWithAll, Working bool
	Needs                  []string
	Spent                  units.Money
}

func (s *Server) firstPage(w http.ResponseWriter, r *http.Request) {
	if s.options.Troubles == nil {
		r.SetPathValue("project", s.options.Projects()[0].Name)
		s.page(projectPage)(w, r)
		return
	}
	view := projectsView{frame: s.newFrame(w, r), Troubles: s.options.Troubles()}
	for _, row := range s.projectRows() {
		if len(row.Needs) > 0 {
			view.Needy = append(view.Needy, row)
		} else {
			view.Others = append(view.Others, row)
		}
		if row.HaltedWithAll {
			view.HaltedWithAll++
		}
		view.Working = view.Working || row.Working
	}
	view.Title, view.Stamp = "Projects", `"`+fingerprint(view.Needy, view.Others, view.Troubles)+`"`
	if r.Header.Get("If-None-Match") == view.Stamp {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	s.render(w, http.StatusOK, "projects", view)
}

// projectRows lists the projects: red ones, unknown ones and then green ones, each by name.
func (s *Server) projectRows() []projectRow {
	projects, now := s.options.Projects(), time.Now()
	rows := make([]projectRow, len(projects))
	_ = forEach(projects, func(i int, ref worker.ProjectRef) error { // each row tells of its own error
		summary, err := s.home(ref).Summary()
		if err != nil {
			summary.Needs = []engine.SummaryNeed{{Title: "Its state cannot be read"}}
		}
		withAll := summary.Halt.On() && strings.HasPrefix(summary.Halt.Reason, haltedWithAll)
		rows[i] = projectRow{ref.Name, summary.Verdict, withAll, summary.Working, summary.Due(now), summary.Spent(now)}
		return nil
	})
	order := []state.Verdict{state.Red, state.Unknown, state.Green}
	slices.SortFunc(rows, func(a, b projectRow) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict)), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// forEach goes on past a project that fails, and returns every error.
func forEach(projects []worker.ProjectRef, do func(int, worker.ProjectRef) error) error {
	failures := make([]error, len(projects))
	var group errgroup.Group
	group.SetLimit(parallelProjects)
	for i, ref := range projects {
		group.Go(func() error {
			if err := do(i, ref); err != nil {
				failures[i] = errors.New(ref.Name + ": " + err.Error()) // not a refusal, since the others went on
			}
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(failures...)
}

func (s *Server) eachProject(do func(*operator.Project) error) error {
	return forEach(s.options.Projects(), func(_ int, ref worker.ProjectRef) error {
		p, err := s.open(ref)
		if err != nil {
			return err
		}
		return do(p)
	})
}

// haltAll writes every halt before it waits for any work to stop.
func (s *Server) haltAll(w http.ResponseWriter, r *http.Request) {
	f, ctx := s.newFrame(w, r), context.WithoutCancel(r.Context())
	reason := haltedWithAll + ", in the console, by " + f.User
	_ = s.eachProject(func(p *operator.Project) error { return p.WriteHalt(ctx, reason) }) // Halt has other ways, and tells
	err := s.eachProject(func(p *operator.Project) error {
		_, err := p.Halt(ctx, reason)
		return err
	})
	s.finish(w, r, f, "Halted. No work is running in any project.", err)
}

// resumeAll undoes haltAll, and leaves a project that was halted for a reason of its own.
func (s *Server) resumeAll(w http.ResponseWriter, r *http.Request) {
	var resumed atomic.Int32
	err := s.eachProject(func(p *operator.Project) error {
		halt := p.HaltFile()
		if !strings.HasPrefix(halt.Read().Reason, haltedWithAll) {
			return nil
		}
		halt.Extra = "" // haltAll never writes safety.halt_file, so that is somebody else's halt
		err := halt.Remove()
		if p.CheckNotHalted() == nil {
			resumed.Add(1)
		}
		return err
	})
	reply := fmt.Sprintf("Resumed %s. One that was halted on its own is resumed on its page.", plain.Count(int(resumed.Load()), "project"))
	s.finish(w, r, s.newFrame(w, r), reply, err)
}
