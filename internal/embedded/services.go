package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

const (
	loopback = "127.0.0.1"
	// portAttempts allows for another process taking a port between our choosing
	// it and the server binding it, which the server must do itself.
	portAttempts = 4
)

func (s *Server) startServices(ctx context.Context, dir string, port int, log *slog.Logger) error {
	for attempt := 1; ; attempt++ {
		ports, err := freePorts(port, len(services))
		if err != nil {
			return err
		}
		err = s.startOn(dir, ports, log)
		switch {
		case err == nil:
			s.info.Address, s.info.Ports = address(ports[0]), ports
			return awaitReady(ctx, s.info.Address)
		case !errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("%w; if the database is damaged, %s", rootCause(err), startAfresh(dir))
		case attempt == portAttempts:
			return err
		}
		port = 0
	}
}

func (s *Server) startOn(dir string, ports []int, log *slog.Logger) (err error) {
	defer recoverFatal(&err)
	stopping, stop := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			stop()
		}
	}()
	internode, err := newInternodeTLS()
	if err != nil {
		return err
	}
	var lock writeLock
	server, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(dir, ports)),
		temporal.ForServices(services),
		temporal.WithStaticHosts(staticHosts(ports)),
		temporal.WithDynamicConfigClient(tuning()),
		temporal.WithLogger(logger{log: log, stopping: stopping}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithTLSConfigFactory(internode),
		temporal.WithChainedFrontendGrpcInterceptors(s.access.unary, endCallsWith(stopping), lock.explain),
		temporal.WithAdditionalStreamInterceptors(s.access.stream),
	)
	if err != nil {
		return err
	}
	if err := lock.open(dir); err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	go lock.watch(stopping, log)
	s.onStop(func() {
		stop()
		_ = server.Stop() // all that was acknowledged is already on disk
	})
	return nil
}

// endCallsWith cuts long polls short, which a stopping server would wait out.
func endCallsWith(stopping context.Context) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(stopping, cancel)()
		reply, err := handle(ctx, request)
		if err != nil && stopping.Err() != nil {
			return nil, status.Error(codes.Unavailable, "the embedded Temporal server is stopping")
		}
		return reply, err
	}
}

// rootCause drops the dependency graph that the server puts around its errors.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// freePorts returns n different ports that were free just now, the preferred
// one first if it was.
func freePorts(preferred, n int) ([]int, error) {
	var ports []int
	for range n {
		listener, port, err := listen(preferred)
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // held until all are chosen, so that they differ
		ports, preferred = append(ports, port), 0
	}
	return ports, nil
}

// Free ports are drawn from below the ephemeral range, which a sandbox that
// shares the host's network must leave open for the tests' own listeners.
const (
	lowestPort     = 20000
	ephemeralPorts = 32768
	portDraws      = 100
)

// listen takes the preferred port if there is one and it is free, and otherwise draws one.
func listen(preferred int) (listener net.Listener, port int, err error) {
	for range portDraws {
		port, preferred = cmp.Or(preferred, lowestPort+rand.IntN(ephemeralPorts-lowestPort)), 0
		if listener, err = net.Listen("tcp", address(port)); err == nil {
			break
		}
	}
	return listener, port, err
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

const (
	readyTimeout = time.Minute
	readyPoll    = 5 * time.Millisecond
)

// awaitReady returns once the frontend answers a real call. It listens, and
// even passes its health check, a moment before it stops refusing those.
func awaitReady(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	service := workflowservice.NewWorkflowServiceClient(conn)
	var refusal error
	for {
		_, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: Namespace}, grpc.WaitForReady(true))
		switch {
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("the server took no calls: %w", errors.Join(ctx.Err(), refusal))
		case status.Code(err) != codes.Unavailable:
			return err
		}
		refusal = err
		time.Sleep(readyPoll)
	}
}
