package embedded

import (
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

// startUI serves the UI's routes from a server of our own. The stock one exits
// the process when its port is taken, and answers to any host name.
func (s *Server) startUI(preferredPort int, log *slog.Logger) error {
	routes, err := uiRoutes(s.info.Address)
	if err != nil {
		return err
	}
	listener, port, err := listen(preferredPort)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           s.access.pages(ownPagesOnly(routes)),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(listener) }()
	s.onStop(func() {
		_ = server.Close()
		_ = listener.Close() // in case Serve has not taken it over yet
	})
	s.info.UI, s.info.Ports = "http://"+address(port), append(s.info.Ports, port)
	return nil
}

func uiRoutes(temporalAddress string) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: temporalAddress,
		EnableUI:            true,
		DefaultNamespace:    Namespace,
		DisableNewsFetch:    true,
		// Batch jobs need the worker service, and a reset would repeat side effects.
		BatchActionsDisabled:  true,
		WorkflowResetDisabled: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	routes := echo.New()
	routes.Logger.SetOutput(io.Discard)
	if err := route.SetAPIRoutes(routes, settings, nil); err != nil {
		return nil, err
	}
	route.SetRenderRoute(routes, "/")
	return routes, route.SetUIRoutes(routes, "", assets, settings)
}

// ownPagesOnly keeps other web pages from using the UI, through which a change
// can be approved: by a request of their own, by a frame, or by a host name that
// they point at loopback.
func ownPagesOnly(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch (&url.URL{Host: r.Host}).Hostname() {
		case loopback, "localhost", "::1":
			w.Header().Set("X-Frame-Options", "SAMEORIGIN")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open this page as localhost or "+loopback+".", http.StatusForbidden)
		}
	})
}
