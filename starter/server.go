package starter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/peer"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newServerCommand(a *app) *cobra.Command {
	options := embedded.Options{UI: true, Shared: true}
	command := &cobra.Command{Use: "server", Short: "Run the embedded Temporal server and its UI alone", Args: cobra.NoArgs}
	command.Flags().IntVar(&options.Port, "port", operator.DefaultPort, "Temporal's port on 127.0.0.1; 0 is any. If not given and the default is taken, a free one is used")
	command.Flags().IntVar(&options.UIPort, "ui-port", operator.DefaultUIPort, "the UI's port, likewise")
	users := command.Flags().StringArray("allow-user", nil, "let this other user of the machine, by `NAME` or id, connect and so approve changes; may be repeated")
	address := metricsFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if _, err := peer.Lookup(*users); err != nil {
			return usagef("--allow-user: %v", err)
		}
		options.AllowUsers = operator.AllowedUsers(a.dir, *users...)
		return runServer(a, command, options, *address)
	}
	return command
}

func runServer(a *app, command *cobra.Command, options embedded.Options, metrics string) error {
	ctx, log := command.Context(), a.serviceLogger()
	monitor, err := newMonitor(metrics)
	if err != nil {
		return err
	}
	defer monitor.Close()
	options.Log = log
	server, err := startServer(ctx, a, options)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer server.Stop()
	info := server.Info()
	if err := errors.Join(checkPort(command, "port", "//"+info.Address), checkPort(command, "ui-port", info.UI)); err != nil {
		return err
	}
	c, err := operator.Dial(ctx, client.Options{HostPort: info.Address}, log)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer c.Close()
	monitor.Serve(c, log, nil)
	a.say("Temporal: %s\nUI: %s\nServe projects on it with: TEMPORAL_ADDRESS=%[1]s ooda worker DIR...", info.Address, info.UI)
	log.Info("Serving", "temporal", info.Address, "ui", info.UI, "metrics", monitor.Address(), "pid", os.Getpid())
	<-ctx.Done()
	log.Info("Stopping")
	return nil
}

func startServer(ctx context.Context, a *app, options embedded.Options) (*embedded.Server, error) {
	if p, err := a.project(); err == nil {
		if err := p.PrepareHome(ctx); err != nil && (p.Place.Released || operator.KindOf(err) != operator.Invalid) { // the server itself needs no git
			return nil, err
		}
	}
	options.Dir = operator.ServerHome(a.dir).Path()
	server, err := embedded.Start(ctx, options)
	if info, found := embedded.Find(options.Dir); errors.Is(err, embedded.ErrRunning) && found {
		return nil, fmt.Errorf("this folder's server is running already, at %s, in process %d", info.Address, info.PID)
	}
	return server, err
}

// checkPort refuses any port but the one that a flag asked for, since workers will look for the server there.
func checkPort(command *cobra.Command, flag, address string) error {
	wanted, _ := command.Flags().GetInt(flag)
	if got, err := url.Parse(address); err == nil && command.Flags().Changed(flag) && wanted != 0 && got.Port() != strconv.Itoa(wanted) {
		return fmt.Errorf("port %d cannot be had: free it, or give another --%s", wanted, flag)
	}
	return nil
}

// unlessStopped drops the error of a service that was told to stop while it started.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
