package mcp

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/permissions"
)

func TestTheProtocolsReferenceServer(t *testing.T) {
	argv := strings.Fields(os.Getenv("OODA_TEST_MCP_SERVER"))
	if len(argv) == 0 {
		t.Skip("set OODA_TEST_MCP_SERVER to the command that starts @modelcontextprotocol/server-everything")
	}
	pool, s := newPool(t), servers{"everything": {Command: argv[0], Args: argv[1:]}}
	echo := llm.Call{Name: "mcp__everything__echo", Arguments: []byte(`{"message": "hello"}`)}

	tools, err := pool.Tools(t.Context(), s, os.Getenv)
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(tools, func(tool llm.Tool) bool { return tool.Name == echo.Name }))

	p := config.Permissions{DefaultMode: config.ModeAuto}
	require.Equal(t, permissions.Ask, permissions.Check(p, echo.Name, string(echo.Arguments)).Action)
	p.Rules = permissions.RulesFor(p, echo.Name, string(echo.Arguments))
	require.Equal(t, permissions.Allow, permissions.Check(p, echo.Name, string(echo.Arguments)).Action)

	text, err := pool.Call(t.Context(), s, os.Getenv, echo)
	require.NoError(t, err)
	require.Equal(t, "Echo: hello", text)
}
