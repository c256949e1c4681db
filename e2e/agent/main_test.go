// Package agent_test has scripted models, some of them hostile, drive the real binary.
package agent_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.temporal.io/sdk/client"
)

// TestMain lets the test binary also play a Temporal client, an MCP server and an outside agent.
func TestMain(m *testing.M) {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "approve":
		err = approveBySignal(args[1], args[2])
	case len(args) == 2 && args[0] == "mcp":
		err = serveSlowTool(args[1])
	case len(args) > 1 && args[0] == "agent":
		err = playAgent(args[1], args[2:])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println("failed:", err)
		os.Exit(1)
	}
}

func approveBySignal(address, id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := client.NewLazyClient(client.Options{HostPort: address})
	if err != nil {
		return err
	}
	defer c.Close()
	return c.SignalWorkflow(ctx, "ooda/shop", "", "approve", id)
}

// serveSlowTool serves one tool, which notes each call in a file and never returns.
func serveSlowTool(log string) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "slow", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "send"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		before, _ := os.ReadFile(log)
		if err := os.WriteFile(log, append(before, "sent\n"...), 0o600); err != nil {
			return nil, nil, err
		}
		<-ctx.Done()
		return nil, nil, ctx.Err()
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}
