package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
)

const (
	defaultPort   = 7233
	defaultUIPort = 8233
	dialTimeout   = 10 * time.Second
	// handover is how long another process may take to start or stop the embedded server.
	handover = time.Minute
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

func dial(ctx context.Context, options client.Options, logger *slog.Logger) (client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options.Logger = log.NewStructuredLogger(logger)
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal answers at %s: start it, or unset TEMPORAL_ADDRESS to use the embedded one (%w)", options.HostPort, err)
	}
	return c, nil
}

func connectRemote(ctx context.Context, options client.Options, logger *slog.Logger) (*connection, error) {
	c := &connection{remote: true, info: embedded.Info{Address: options.HostPort, UI: os.Getenv("OODA_TEMPORAL_UI")}}
	c.info.Ports = []int{defaultPort, defaultUIPort}
	if _, port, err := net.SplitHostPort(options.HostPort); err == nil {
		number, _ := strconv.Atoi(port)
		c.info.Ports = append(c.info.Ports, number)
	}
	var err error
	c.Client, err = dial(ctx, options, logger)
	return c, err
}

// connect reaches the configured Temporal, or the folder's embedded one, which it starts if nobody has.
func connect(ctx context.Context, folder state.Folder, withUI bool, logger *slog.Logger) (*connection, error) {
	options, err := remoteOptions()
	if err != nil {
		return nil, err
	}
	if options.HostPort != "" {
		return connectRemote(ctx, options, logger)
	}
	c := &connection{}
	if err := c.findOrStart(ctx, embedded.Options{
		Dir: folder.Path(), UI: withUI, Port: defaultPort, UIPort: defaultUIPort, Log: logger,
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
