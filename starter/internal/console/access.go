package console

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/peer"
	"github.com/ooda/ooda/internal/store"
)

const (
	sessionLife  = 30 * 24 * time.Hour
	maxFormBytes = 64 << 10
)

// SignInURL returns the address that signs a link's holder in to the console at base.
func SignInURL(base string, link store.Link) string { return base + "/signin?token=" + link.Token }

// guard keeps other web pages from using the console: by a request of their own,
// by a frame, or by a host name that they point at its address.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), maxFormBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy())
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if !s.knowsHost(r) {
			http.Error(w, "The console does not answer to this host name. Open it as 127.0.0.1, or set console.public_url and start ooda again.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// knowsHost leaves the port out, which a tunnel or a container changes.
func (s *Server) knowsHost(r *http.Request) bool {
	host := hostname(r.Host)
	return host != "" && (config.IsLoopback(host) || host == hostname(localAddress(r)) || host == hostname(s.options.Listen) || s.publicURL(r) != nil)
}

func hostname(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }

func localAddress(r *http.Request) string {
	return r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
}

// publicURL returns the one that a request names, or nil.
func (s *Server) publicURL(r *http.Request) *url.URL {
	for _, text := range s.options.PublicURLs {
		if public, err := url.Parse(text); err == nil && public.Hostname() == hostname(r.Host) {
			return public
		}
	}
	return nil
}

// session is what a browser holds once it has used a link. A browser sends it to every port
// of the host, where another user may listen, so it holds only for the user who signed in.
func session(r *http.Request, link store.Link) string {
	mac := hmac.New(sha256.New, []byte(link.Token))
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	to, _ := netip.ParseAddrPort(localAddress(r))
	if from.Addr().IsLoopback() {
		if user, err := peer.Owner(from, to); err == nil {
			fmt.Fprint(mac, uint32(user))
		}
	}
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// cookie names its console, since those on one host share their cookies.
func (s *Server) cookie(r *http.Request, kind, value string, life time.Duration) *http.Cookie {
	public := s.publicURL(r)
	return &http.Cookie{
		Name: "ooda-" + kind + "-" + fingerprint(s.options.Dir), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: public != nil && public.Scheme == "https",
		SameSite: http.SameSiteLaxMode, // so that a message's link opens its page
	}
}

func (s *Server) cookieValue(r *http.Request, kind string) string {
	if sent, err := r.Cookie(s.cookie(r, kind, "", 0).Name); err == nil {
		return sent.Value
	}
	return ""
}

// findLink reads the links each time, so that one which is revoked ends at once.
func (s *Server) findLink(given string, secretOf func(store.Link) string) (link store.Link, found bool) {
	links, err := s.options.Dir.Links()
	if err != nil {
		s.options.Log.Error("Nobody can sign in to the console", "error", err.Error())
	}
	at := slices.IndexFunc(links, func(l store.Link) bool { return l.Token != "" && hmac.Equal([]byte(given), []byte(secretOf(l))) })
	if at < 0 {
		return link, false
	}
	return links[at], true
}

type userKey struct{}

// userOf returns the name of the link with which a request has signed in.
func userOf(r *http.Request) string { return r.Context().Value(userKey{}).(string) }

func (s *Server) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		link, found := s.findLink(s.cookieValue(r, "session"), func(l store.Link) string { return session(r, l) })
		switch {
		case found:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, link.Name)))
		case r.Method == http.MethodGet:
			s.askToSignIn(w, r.URL.EscapedPath(), "")
		default:
			s.askToSignIn(w, "/", "You are not signed in, so nothing was done.")
		}
	})
}

type signInView struct {
	frame
	Next, Refusal string
}

func (s *Server) askToSignIn(w http.ResponseWriter, next, refusal string) {
	s.render(w, http.StatusUnauthorized, "signin", signInView{frame{Title: "Sign in"}, next, refusal})
}

// signIn takes a link that was opened, or pasted into the form. The redirect takes its token out of the address bar.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	token, next := strings.TrimSpace(r.FormValue("token")), ownPath(r.FormValue("next"))
	if _, pasted, whole := strings.Cut(token, "token="); whole {
		token = pasted
	}
	link, found := s.findLink(token, func(l store.Link) string { return l.Token })
	if !found {
		s.askToSignIn(w, next, "That link is not known here. It may have been revoked.")
		return
	}
	http.SetCookie(w, s.cookie(r, "session", session(r, link), sessionLife))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, s.cookie(r, "session", "", -time.Second))
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// ownPath returns the first page in place of any path that could lead elsewhere.
func ownPath(path string) string {
	if strings.HasPrefix(path, "/p/") && !strings.Contains(path, `\`) {
		return path
	}
	return "/"
}
