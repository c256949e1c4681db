package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

const (
	// DefaultPort is where the embedded server listens, if that port is free.
	DefaultPort = 7233
	// DefaultUIPort is the same for its UI.
	DefaultUIPort = 8233

	dialTimeout = 10 * time.Second
	// serverStartTimeout is how long another process may take to start or stop the embedded server.
	serverStartTimeout = time.Minute
	// uiVariable names the address of a cluster's UI, which its server cannot tell.
	uiVariable = "OODA_TEMPORAL_UI"
)

// Connection is a client of some Temporal, and the embedded server if this process runs it.
type Connection struct {
	client.Client
	Info   embedded.Info
	server *embedded.Server
	remote bool
}

// Close closes the client, and stops the server if this process runs it.
func (c *Connection) Close() {
	if c.Client != nil {
		c.Client.Close()
	}
	if c.server != nil {
		c.server.Stop()
	}
}

// WorkflowURL returns a workflow's page in Temporal's UI, or "" if that is not known.
func (c *Connection) WorkflowURL(id string) string {
	if c == nil || c.Info.UI == "" {
		return ""
	}
	cluster, _ := c.Client.(worker.Cluster)
	namespace := cmp.Or(cluster.Namespace, embedded.Namespace)
	return strings.TrimRight(c.Info.UI, "/") + "/namespaces/" + url.PathEscape(namespace) + "/workflows/" + url.PathEscape(id)
}

// RemoteOptions returns the Temporal that the environment or a profile names. Its HostPort is empty if none does.
func RemoteOptions() (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, Errorf(Invalid, "the TEMPORAL_ variables or the Temporal profile cannot be used: %v", err)
	}
	return options, nil
}

// ClientOptions is RemoteOptions, or else the Temporal that the project in a folder has moved to.
// Its client is refused by a server that another project embeds.
func ClientOptions(home store.Home) (client.Options, error) {
	options, err := RemoteOptions()
	options.ConnectionOptions.DialOptions = []grpc.DialOption{embedded.ForProject(home.Path())}
	if err != nil || options.HostPort != "" {
		return options, err
	}
	cluster, err := worker.ClusterOf(home)
	options.HostPort, options.Namespace = cluster.Address, cmp.Or(cluster.Namespace, options.Namespace)
	return options, err
}

// Dial connects to a Temporal. Its errors carry the remedy.
func Dial(ctx context.Context, options client.Options, logger *slog.Logger) (client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options.Logger = log.NewStructuredLogger(logger)
	if address, err := netip.ParseAddrPort(options.HostPort); err == nil && address.Addr().IsLoopback() {
		options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{} // it would only cost time
	}
	c, err := client.DialContext(ctx, options)
	if code := serviceerror.ToStatus(errors.Unwrap(err)).Code(); code == codes.FailedPrecondition || code == codes.PermissionDenied && options.Credentials == nil {
		return nil, fmt.Errorf("the Temporal at %s refuses: %w", options.HostPort, errors.Unwrap(err)) // which has the remedy
	}
	if err != nil {
		return nil, fmt.Errorf("the Temporal at %s cannot be used: start it, or check TEMPORAL_ADDRESS and its TLS and key settings (%w)", options.HostPort, err)
	}
	return c, nil
}

// TemporalPorts lists the ports at which a configured Temporal or its UI may be reached, the usual ones included.
func TemporalPorts(options client.Options) []int {
	ports := []int{DefaultPort, DefaultUIPort}
	for _, address := range []string{"//" + options.HostPort, os.Getenv(uiVariable)} {
		if parsed, err := url.Parse(address); err == nil && parsed.Port() != "" {
			port, _ := strconv.Atoi(parsed.Port()) // it is all digits
			ports = append(ports, port)
		}
	}
	return ports
}

func connectRemote(ctx context.Context, options client.Options, logger *slog.Logger) (*Connection, error) {
	c := &Connection{remote: true, Info: embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}}
	c.Info.Ports = TemporalPorts(options)
	dialled, err := Dial(ctx, options, logger)
	if err != nil {
		return nil, err
	}
	c.Client = worker.Cluster{Client: dialled, ClusterAddress: worker.ClusterAddress{Address: options.HostPort, Namespace: options.Namespace}}
	return c, nil
}

// ConnectFleet reaches the configured Temporal, or else the one of the folder dir, or the one on the usual port. metrics may be nil.
func ConnectFleet(ctx context.Context, dir string, logger *slog.Logger, metrics client.MetricsHandler, dialOptions ...grpc.DialOption) (*Connection, error) {
	home := ServerHome(dir)
	options, err := ClientOptions(home)
	if err != nil {
		return nil, err
	}
	options.ConnectionOptions.DialOptions = dialOptions // it does not act for this folder's project
	options.MetricsHandler = metrics
	local, _ := embedded.Find(home.Path())
	options.HostPort = cmp.Or(options.HostPort, local.Address, fmt.Sprintf("127.0.0.1:%d", DefaultPort))
	c, err := connectRemote(ctx, options, logger)
	if err == nil && options.HostPort == local.Address {
		c.Info.UI, c.Info.Ports = local.UI, append(c.Info.Ports, local.Ports...)
	}
	return c, err
}

// ServerHome is where `ooda server` keeps its database. A fleet's server needs no repository.
func ServerHome(dir string) store.Home {
	if p, err := Open(dir); err == nil {
		return p.Home
	}
	return store.HomeOf(dir)
}

// connect reaches the configured Temporal, or the project's embedded one, which it starts if nobody has.
func (p *Project) connect(ctx context.Context, withUI bool) (*Connection, error) {
	home, logger := p.Home, p.Log
	options, err := ClientOptions(home)
	if err != nil {
		return nil, err
	}
	if options.HostPort != "" {
		c, err := connectRemote(ctx, options, logger)
		if cluster, _ := worker.ClusterOf(home); err != nil && cluster.Address != "" {
			err = fmt.Errorf("%w\nThe project lives at %s: set TEMPORAL_ADDRESS if it has another address from here.\n"+
				"To leave it for good, stop its workers first, or it will run twice. Then delete %s to go on from the snapshot on the embedded server",
				err, cluster.Address, worker.ClusterFile(home))
		}
		return c, err
	}
	// The server's timers would not fire until the wrong time had come round, so the project goes on from its snapshot.
	if saved, _, _ := home.Load(); engine.ClockWasAhead(saved.Position.At, time.Now()) {
		if err := embedded.Retire(ctx, home.Path()); err != nil && !errors.Is(err, embedded.ErrRunning) {
			return nil, err
		}
	}
	c := &Connection{}
	if err := c.findOrStart(ctx, embedded.Options{
		Dir: home.Path(), UI: withUI, Port: DefaultPort, UIPort: DefaultUIPort, AllowUsers: AllowedUsers(p.Dir), Log: logger,
	}); err != nil {
		return nil, err
	}
	if c.Client, err = Dial(ctx, client.Options{HostPort: c.Info.Address}, logger); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Connection) findOrStart(ctx context.Context, options embedded.Options) (err error) {
	for deadline := time.Now().Add(serverStartTimeout); ; {
		var found bool
		if c.Info, found = embedded.Find(options.Dir); found {
			return nil
		}
		if c.server, err = embedded.Start(ctx, options); err == nil {
			c.Info = c.server.Info()
			return nil
		}
		if !errors.Is(err, embedded.ErrRunning) || time.Now().After(deadline) || !sleep(ctx, pollInterval) {
			return err
		}
	}
}

// sleep waits, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// AllowedUsers lists the named users, and those whom the config of the project in dir, if any, has at that moment.
func AllowedUsers(dir string, named ...string) func() []string {
	return func() []string {
		p, err := Open(dir)
		if err != nil {
			return named
		}
		return slices.Concat(named, p.Config.Server.AllowUsers)
	}
}

// RunningWorkflow returns how to end the project's workflow, or "" if none is running.
func (p *Project) RunningWorkflow(ctx context.Context) (howToEnd string, err error) {
	options, err := ClientOptions(p.Home)
	if err != nil || options.HostPort == "" && !embedded.Exists(p.Home.Path()) {
		return "", err
	}
	c, err := p.connect(ctx, false)
	if err != nil {
		return "", err
	}
	defer c.Close()
	id := workflows.ProjectID(p.Name())
	if run, err := worker.RunningExecution(ctx, c, id); run == nil {
		return "", err
	}
	if c.remote {
		return "run `temporal workflow terminate --workflow-id " + id + "`", nil
	}
	return "stop ooda and move " + p.Home.Path("temporal*") + " away", nil
}
