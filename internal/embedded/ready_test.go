package embedded

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// frontend gives each call the answer for its number, counted from 1.
type frontend struct {
	workflowservice.UnimplementedWorkflowServiceServer
	answer func(call int32) error
	calls  atomic.Int32
}

func (f *frontend) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, f.answer(f.calls.Add(1))
}

func (f *frontend) serve(t *testing.T) string {
	listener, port, err := listen(0)
	require.NoError(t, err)
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return address(port)
}

var errNotHealthy = status.Error(codes.Unavailable, "Frontend is not healthy yet")

func TestAFrontendThatListensBeforeItIsHealthyIsWaitedFor(t *testing.T) {
	f := &frontend{answer: func(call int32) error {
		if call <= 3 {
			return errNotHealthy
		}
		return nil
	}}
	require.NoError(t, awaitReady(t.Context(), f.serve(t)))
	assert.EqualValues(t, 4, f.calls.Load())
}

func TestTheWaitForAFrontendEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := &frontend{answer: func(call int32) error {
		if call == 2 {
			cancel()
		}
		return errNotHealthy
	}}
	err := awaitReady(ctx, f.serve(t))
	require.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "not healthy yet")
}

func TestAFrontendsOtherErrorsAreNotWaitedOut(t *testing.T) {
	f := &frontend{answer: func(int32) error { return status.Error(codes.NotFound, "no such namespace") }}
	require.ErrorContains(t, awaitReady(t.Context(), f.serve(t)), "no such namespace")
	assert.EqualValues(t, 1, f.calls.Load())
}
