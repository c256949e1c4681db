package console

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed templates/style.css
	baseStyle string
	//go:embed templates/console.css
	consoleStyle string
	//go:embed templates/live.js
	script string
)

// templates are parsed for the first page, so that no other command pays for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"baseStyle": func() template.CSS { return template.CSS(baseStyle) },
		"style":     func() template.CSS { return template.CSS(baseStyle + consoleStyle) },
		"words":     func(text any) string { return strings.ReplaceAll(fmt.Sprint(text), "_", " ") },
		"short":     func(commit string) string { return fmt.Sprintf("%.7s", commit) },
		"when":      when, "ago": ago, "spans": spans, "bars": scoreBars, "tests": operator.TestsLine,
		"count": plain.Count, "redFor": redFor, "story": digest.Story, "answered": answered, "projectPath": config.ProjectPath,
	}).ParseFS(templateFiles, "templates/*.html"))
})

var contentPolicy = sync.OnceValue(func() string {
	style := sha256.Sum256([]byte(plain.Text(baseStyle + consoleStyle)))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(style[:]) + "'; script-src 'self'; connect-src 'self'; " +
		"img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
})

func execute[View any](name string, view View) (string, error) {
	var html strings.Builder
	err := templates().ExecuteTemplate(&html, name+".html", view)
	return plain.Code(html.String()), err
}

func (s *Server) render(w http.ResponseWriter, code int, name string, view any) {
	html, err := execute(name, view)
	if err != nil {
		s.options.Log.Error("A page of the console cannot be rendered", "page", name, "error", err.Error())
		http.Error(w, "This page met a bug in ooda: please report that, with the error from its log.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, html) // the reader may have left
}

func serveScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	_, _ = io.WriteString(w, script)
}

var errNotFound = errors.New("there is no such page")

type errorView struct {
	frame
	Error, Typed string
}

func (s *Server) fail(w http.ResponseWriter, f frame, err error) {
	view, code := errorView{f, capital(err.Error()), f.typed}, http.StatusInternalServerError
	view.Title, view.Stamp = "That did not work", ""
	if errors.Is(err, errNotFound) {
		view.Title, code = "Not found", http.StatusNotFound
	} else if _, refused := errors.AsType[*operator.Error](err); refused {
		view.Title, code = "Nothing was done", http.StatusConflict
	}
	s.render(w, code, "error", view)
}

func capital(text string) string {
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// fingerprint is short, and differs whenever its parts do.
func fingerprint(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2 Jan 15:04")
}

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < 24*time.Hour:
		return roughly(since) + " ago"
	}
	return when(t)
}

// roughly gives a length of time in whole minutes or hours, so that a page seldom changes for it.
func roughly(d time.Duration) string {
	if d < 2*time.Hour {
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.0f h", d.Hours())
}

// span is a part of a sentence, which may be a command.
type span struct {
	Text string
	Code bool
}

// spans cuts a sentence at its pairs of backticks.
func spans(text string) (parts []span) {
	if strings.Count(text, "`")%2 == 1 {
		return []span{{Text: text}}
	}
	for i, part := range strings.Split(text, "`") {
		parts = append(parts, span{part, i%2 == 1})
	}
	return parts
}

// redFor is how long an incident has lasted.
func redFor(i state.Incident) string {
	return engine.FormatDuration(cmp.Or(i.End, time.Now()).Sub(i.Start).Round(time.Second))
}
