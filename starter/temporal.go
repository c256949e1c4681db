package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
)

const (
	defaultPort   = 7233
	defaultUIPort = 8233
	dialTimeout   = 10 * time.Second
	// handover is how long another process may take to start or stop the embedded server.
	handover = time.Minute
	// uiVariable names the address of a cluster's UI, which its server cannot tell.
	uiVariable = "OODA_TEMPORAL_UI"
)

// connection is a client of some Temporal, and the embedded server if this process runs it.
type connection struct {
	client.Client
	info   embedded.Info
	server *embedded.Server
	remote bool
}

func (c *connection) close() {
	if c.Client != nil {
		c.Close()
	}
	if c.server != nil {
		c.server.Stop()
	}
}

// remoteOptions returns the Temporal that the environment or a profile names. Its HostPort is empty if none does.
func remoteOptions() (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, exitf(exitUsage, "the TEMPORAL_ variables or the Temporal profile cannot be used: %v", err)
	}
	return options, nil
}

// homeOptions is remoteOptions, or else the Temporal that the project in a folder has moved to.
// Its client is refused by a server that another project embeds.
func homeOptions(folder store.Home) (client.Options, error) {
	options, err := remoteOptions()
	options.ConnectionOptions.DialOptions = []grpc.DialOption{embedded.ForProject(folder.Path())}
	if err != nil || options.HostPort != "" {
		return options, err
	}
	home, err := worker.HomeOf(folder)
	options.HostPort, options.Namespace = home.Address, cmp.Or(home.Namespace, options.Namespace)
	return options, err
}

func dial(ctx context.Context, options client.Options, logger *slog.Logger) (client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options.Logger = log.NewStructuredLogger(logger)
	c, err := client.DialContext(ctx, options)
	if code := serviceerror.ToStatus(errors.Unwrap(err)).Code(); code == codes.FailedPrecondition || code == codes.PermissionDenied && options.Credentials == nil {
		return nil, fmt.Errorf("the Temporal at %s refuses: %w", options.HostPort, errors.Unwrap(err)) // which has the remedy
	}
	if err != nil {
		return nil, fmt.Errorf("the Temporal at %s cannot be used: start it, or check TEMPORAL_ADDRESS and its TLS and key settings (%w)", options.HostPort, err)
	}
	return c, nil
}

// portsOf lists the ports at which a configured Temporal or its UI may be reached, the usual ones included.
func portsOf(options client.Options) []int {
	ports := []int{defaultPort, defaultUIPort}
	for _, address := range []string{"//" + options.HostPort, os.Getenv(uiVariable)} {
		if parsed, err := url.Parse(address); err == nil && parsed.Port() != "" {
			port, _ := strconv.Atoi(parsed.Port()) // it is all digits
			ports = append(ports, port)
		}
	}
	return ports
}

func connectRemote(ctx context.Context, options client.Options, logger *slog.Logger) (*connection, error) {
	c := &connection{remote: true, info: embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}}
	c.info.Ports = portsOf(options)
	dialled, err := dial(ctx, options, logger)
	if err != nil {
		return nil, err
	}
	c.Client = worker.Cluster{Client: dialled, Home: worker.Home{Address: options.HostPort, Namespace: options.Namespace}}
	return c, nil
}

// connectFleet reaches the configured Temporal, or else the one of this folder, or the one on the usual port.
func (a *app) connectFleet(ctx context.Context, logger *slog.Logger, dialOptions ...grpc.DialOption) (*connection, error) {
	folder := a.serverFolder()
	options, err := homeOptions(folder)
	if err != nil {
		return nil, err
	}
	options.ConnectionOptions.DialOptions = dialOptions // it does not act for this folder's project
	local, _ := embedded.Find(folder.Path())
	options.HostPort = cmp.Or(options.HostPort, local.Address, fmt.Sprintf("127.0.0.1:%d", defaultPort))
	c, err := connectRemote(ctx, options, logger)
	if err == nil && options.HostPort == local.Address {
		c.info.UI, c.info.Ports = local.UI, append(c.info.Ports, local.Ports...)
	}
	return c, err
}

// serverFolder is where `ooda server` keeps its database. A fleet's server needs no repository.
func (a *app) serverFolder() store.Home {
	if p, err := a.project(); err == nil {
		return p.folder
	}
	return store.HomeOf(a.dir)
}

// connect reaches the configured Temporal, or the project's embedded one, which it starts if nobody has.
func connect(ctx context.Context, p *project, withUI bool, logger *slog.Logger) (*connection, error) {
	folder := p.folder
	options, err := homeOptions(folder)
	if err != nil {
		return nil, err
	}
	if options.HostPort != "" {
		c, err := connectRemote(ctx, options, logger)
		if home, _ := worker.HomeOf(folder); err != nil && home.Address != "" {
			err = fmt.Errorf("%w\nThe project lives at %s: set TEMPORAL_ADDRESS if it has another address from here.\n"+
				"To leave it for good, stop its workers first, or it will run twice. Then delete %s to go on from the snapshot on the embedded server",
				err, home.Address, worker.HomePath(folder))
		}
		return c, err
	}
	c := &connection{}
	if err := c.findOrStart(ctx, embedded.Options{
		Dir: folder.Path(), UI: withUI, Port: defaultPort, UIPort: defaultUIPort, AllowUsers: allowedUsers(p.dir), Log: logger,
	}); err != nil {
		return nil, err
	}
	if c.Client, err = dial(ctx, client.Options{HostPort: c.info.Address}, logger); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) findOrStart(ctx context.Context, options embedded.Options) (err error) {
	for deadline := time.Now().Add(handover); ; {
		var found bool
		if c.info, found = embedded.Find(options.Dir); found {
			return nil
		}
		if c.server, err = embedded.Start(ctx, options); err == nil {
			c.info = c.server.Info()
			return nil
		}
		if !errors.Is(err, embedded.ErrRunning) || time.Now().After(deadline) || !pause(ctx, pollInterval) {
			return err
		}
	}
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
