package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
)

// TestMain lets the test binary play a server, or a worker that runs one.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "server":
		_ = testServer(os.Args[1:]...).Run(context.Background(), &sdk.StdioTransport{})
		time.Sleep(time.Minute) // a stubborn server, which outlives its input
	case "worker":
		text, _ := NewPool().Call(context.Background(), stdio(), os.Getenv, llm.Call{Name: "mcp__s__spawn"})
		fmt.Println(text)
		time.Sleep(time.Minute)
	default:
		os.Exit(m.Run())
	}
}

func stdio(extraTools ...string) map[string]config.MCPServer {
	self, _ := os.Executable()
	return map[string]config.MCPServer{"s": {Command: self, Args: extraTools, Env: map[string]string{"ROLE": "server"}}}
}

func testServer(extraTools ...string) *sdk.Server {
	tools := map[string]func(arguments string) string{
		"echo":  func(arguments string) string { return arguments },
		"env":   func(string) string { return strings.Join(os.Environ(), "\n") },
		"flood": func(string) string { return strings.Repeat("✓", maxResultBytes) },
		"hang":  func(string) string { time.Sleep(time.Minute); return "" },
		"pid":   func(string) string { return fmt.Sprint(os.Getpid()) },
		"crash": func(string) string {
			log, _ := os.OpenFile("calls", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
			_, _ = log.WriteString("called\n")
			os.Exit(1)
			return ""
		},
		"spawn": func(string) string {
			child := exec.Command("sleep", "60")
			_ = child.Start()
			return fmt.Sprint(os.Getpid(), child.Process.Pid)
		},
	}
	for _, name := range extraTools {
		tools[name] = func(string) string { return "" }
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	for name, run := range tools {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				if name == "fail" {
					return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the tracker is down"}
				}
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(string(req.Params.Arguments))}}}, nil
			})
	}
	return server
}
