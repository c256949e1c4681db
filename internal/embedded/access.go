package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/ooda/ooda/internal/peer"
)

// projectHeader carries the folderID of the project that a client acts for.
// Other tools, such as the temporal CLI, send none.
const projectHeader = "ooda-project"

// access decides who may use the frontend and the UI, through which a change can be approved.
type access struct {
	project string // the folderID of the one project that is served; empty for any
	names   func() []string

	mu     sync.Mutex
	listed []peer.User
	readAt time.Time
}

func newAccess(dir string, opts Options) (*access, error) {
	a := &access{names: opts.AllowUsers}
	if !opts.Shared {
		a.project = folderID(dir)
	}
	_, err := a.others()
	return a, err
}

// others returns the listed users. The list may be edited, but is not read for every call.
func (a *access) others() (_ []peer.User, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.names != nil && time.Since(a.readAt) > time.Second {
		if a.listed, err = peer.Lookup(a.names()); err != nil {
			return nil, fmt.Errorf("server.allow_users: %w", err)
		}
		a.readAt = time.Now()
	}
	return a.listed, nil
}

// ForProject makes a client that the server of any other project refuses. Each
// call is checked, since that server may take the port of one that has stopped.
// dir is the project's Options.Dir, or empty for a client of several projects.
func ForProject(dir string) grpc.DialOption {
	id := folderID(dir)
	return grpc.WithChainUnaryInterceptor(func(
		ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		return invoke(metadata.AppendToOutgoingContext(ctx, projectHeader, id), method, request, reply, conn, options...)
	})
}

// folderID is the same by whichever path a folder is reached, and tells a cluster nothing.
func folderID(dir string) string {
	info, err := os.Stat(dir)
	if err != nil {
		return "none"
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

func (a *access) checkUser(client, server string) error {
	from, fromErr := netip.ParseAddrPort(client)
	to, toErr := netip.ParseAddrPort(server)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	caller, err := peer.Owner(from, to)
	if err != nil {
		return fmt.Errorf("cannot tell which user is calling: %w", err)
	}
	if caller == peer.Self() {
		return nil
	}
	others, err := a.others()
	if err != nil || slices.Contains(others, caller) {
		return err
	}
	return fmt.Errorf("this server belongs to another user. To let you in, its owner can add %q to server.allow_users in ooda's config, "+
		"or run `ooda server --allow-user %[1]s`", caller)
}

func (a *access) checkCall(ctx context.Context) error {
	caller, ok := grpcpeer.FromContext(ctx)
	if !ok {
		return status.Error(codes.PermissionDenied, "the call has no connection")
	}
	if err := a.checkUser(caller.Addr.String(), caller.LocalAddr.String()); err != nil {
		return status.Error(codes.PermissionDenied, err.Error())
	}
	if from := metadata.ValueFromIncomingContext(ctx, projectHeader); a.project != "" && len(from) > 0 && from[0] != a.project {
		return serviceerror.NewFailedPrecondition(fmt.Sprintf("this server is embedded in another project's `ooda run` or `ooda up` (process %d), "+
			"and serves that project alone. To share a server, run `ooda server` and set TEMPORAL_ADDRESS to the address that it prints", os.Getpid()))
	}
	return nil
}

func (a *access) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if err := a.checkCall(ctx); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (a *access) stream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if err := a.checkCall(stream.Context()); err != nil {
		return err
	}
	return handle(service, stream)
}

// pages guards the UI, whose own calls to the frontend are the owner's.
func (a *access) pages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		if err := a.checkUser(r.RemoteAddr, server.String()); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
