package embedded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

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
