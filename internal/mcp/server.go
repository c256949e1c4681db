package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

const (
	maxMessageBytes = 8 << 20
	maxResultBytes  = 1 << 20
	// maxTools, of all servers together, leaves room for our own among the 128 that OpenAI takes in a request.
	maxTools = 120
	// codeUndelivered is the SDK's own error for a message that its transport failed to carry.
	codeUndelivered = -32005
)

// server is one run of a server, from its start until stop is called or it dies.
type server struct {
	spec
	life context.Context
	stop context.CancelFunc
	gone chan struct{} // closed once its processes have ended

	ready   chan struct{} // closed once the fields below are set
	session *sdk.ClientSession
	tools   []remoteTool
	err     error
}

// connection is a way to reach a server that is cut when the server's life ends.
type connection struct {
	transport sdk.Transport
	wait      func() (lastWords string) // blocks until it has been cut
}

func start(spec spec, timeout time.Duration) *server {
	s := &server{spec: spec, ready: make(chan struct{}), gone: make(chan struct{})}
	s.life, s.stop = context.WithCancel(context.Background())
	go s.run(timeout)
	return s
}

func (s *server) serves(wanted spec) bool {
	return s.life.Err() == nil && reflect.DeepEqual(s.spec, wanted)
}

func (s *server) run(timeout time.Duration) {
	defer close(s.gone)
	open := spawn
	if s.url != "" {
		open = dial
	}
	conn, err := open(s.life, s.spec)
	if err != nil {
		s.stop()
		s.fail(err, "")
		return
	}
	if err := s.connect(conn.transport, timeout); err != nil {
		s.stop()
		s.fail(err, conn.wait())
		return
	}
	close(s.ready)
	context.AfterFunc(s.life, func() { _ = s.session.Close() })
	go func() {
		_ = s.session.Wait()
		s.stop()
	}()
	conn.wait()
}

func (s *server) fail(err error, lastWords string) {
	reason := fmt.Sprintf("mcp_servers.%s did not start: %s", s.name, plain.Line(s.scrub(err.Error()), 300))
	if lastWords != "" {
		reason += "; it said: " + plain.Line(plain.Tail(s.scrub(lastWords), 500), 600)
	}
	s.err = fault.Finalf("%s; mend or remove it in .agent/settings.toml", reason)
	if s.url != "" {
		s.err = fault.Waitf(0, "%s; start the server, or mend its url in .agent/settings.toml", reason)
	}
	close(s.ready)
}

func (s *server) connect(transport sdk.Transport, timeout time.Duration) (err error) {
	deadline := time.AfterFunc(timeout, s.stop)
	defer func() {
		if !deadline.Stop() {
			err = fmt.Errorf("no answer within %s", timeout)
		}
		if err != nil && s.session != nil {
			s.stop()
			_ = s.session.Close()
		}
	}()
	// No capabilities: a server may not ask us for roots, input or model calls.
	client := sdk.NewClient(&sdk.Implementation{Name: "ooda", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if s.session, err = client.Connect(s.life, transport, nil); err != nil {
		return err
	}
	if offered := s.session.InitializeResult().Capabilities; offered == nil || offered.Tools == nil {
		return nil
	}
	for tool, err := range s.session.Tools(s.life, nil) {
		if err != nil {
			return err
		}
		if len(s.tools) == maxTools {
			return fmt.Errorf("it has more than %d tools, the most that a model is sent beside the built-in ones", maxTools)
		}
		remote, err := s.describe(tool)
		if err != nil {
			return err
		}
		s.tools = append(s.tools, remote)
	}
	return nil
}

// call runs a tool. Giving up on it ends the server, since nothing else is sure to end its work.
func (s *server) call(ctx context.Context, tool string, arguments json.RawMessage, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.stop)()
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	result, err := s.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	var refusal *jsonrpc.Error
	switch {
	case err == nil:
		return plain.Clip(s.scrub(render(result)), maxResultBytes)
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %s", timeout)
	case errors.As(err, &refusal) && refusal.Code != codeUndelivered && !errors.Is(err, sdk.ErrConnectionClosed): // an answer, so the server lives
		return "Error: " + plain.Line(s.scrub(refusal.Message), 2000)
	}
	s.stop()
	return fmt.Sprintf("Error: the call was interrupted (%s). It may have taken effect, and it was not tried again.", plain.Line(s.scrub(err.Error()), 2000))
}
