package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
)

const (
	prefix              = "mcp__"
	maxNameBytes        = 64 // the longest name that every model provider accepts
	maxDescriptionBytes = 2 << 10
	maxSchemaBytes      = 64 << 10
)

// IsTool reports whether name is that of a server's tool.
func IsTool(name string) bool { return strings.HasPrefix(name, prefix) }

// remoteTool is a tool as the model sees it, and where to find it.
type remoteTool struct {
	llm.Tool
	server *server
	remote string // the server's own name for it
}

func (s *server) describe(tool *sdk.Tool) (remoteTool, error) {
	schema, err := objectSchema(tool.InputSchema)
	if err != nil || len(schema) > maxSchemaBytes {
		return remoteTool{}, fmt.Errorf("the schema of its tool %q is invalid or over %d KiB", tool.Name, maxSchemaBytes>>10)
	}
	description := plain.Clip(plain.Text(s.scrub(tool.Description)), maxDescriptionBytes)
	return remoteTool{llm.Tool{Name: toolName(s.name, tool.Name), Description: description, Schema: schema}, s, tool.Name}, nil
}

// objectSchema encodes a schema with the type and the properties that providers insist on, and that a server may leave out.
func objectSchema(schema any) ([]byte, error) {
	data, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	var stated map[string]json.RawMessage
	if err := json.Unmarshal(data, &stated); err != nil {
		return nil, err
	}
	whole := map[string]json.RawMessage{"type": []byte(`"object"`), "properties": []byte(`{}`)}
	for key, value := range stated {
		if _, needed := whole[key]; !needed || string(value) != "null" {
			whole[key] = value
		}
	}
	return json.Marshal(whole)
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func toolName(server, tool string) string {
	name := unfitForName.ReplaceAllString(prefix+server+"__"+tool, "_")
	if len(name) <= maxNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", name[:maxNameBytes-9], sum[:4])
}

func render(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, renderContent(content))
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		if data, err := json.Marshal(result.StructuredContent); err == nil {
			parts = append(parts, string(data))
		}
	}
	text := strings.Join(parts, "\n")
	if strings.TrimSpace(text) == "" {
		text = "(no output)"
	}
	if result.IsError {
		return "Error: " + text
	}
	return text
}

func renderContent(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ResourceLink:
		return "[resource " + content.URI + "]"
	case *sdk.EmbeddedResource:
		if content.Resource != nil && content.Resource.Text != "" {
			return content.Resource.Text
		}
	}
	return "[content that is not text was left out]"
}
