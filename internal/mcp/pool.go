// Package mcp gives the model the tools of the operator's Model Context
// Protocol servers. The servers run outside the sandbox.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
)

const (
	defaultStartTimeout = time.Minute
	defaultCallTimeout  = 5 * time.Minute
)

// Pool keeps one project's servers alive across calls. It starts each when it
// is first needed, and again once it has died or its settings have changed.
// It is safe for concurrent use.
type Pool struct {
	// Dir is the folder that servers start in; empty means the worker's own.
	Dir string

	startTimeout, callTimeout time.Duration

	mu      sync.Mutex
	servers map[string]*server
}

// NewPool returns a pool with no server running.
func NewPool() *Pool {
	return &Pool{startTimeout: defaultStartTimeout, callTimeout: defaultCallTimeout, servers: map[string]*server{}}
}

// Tools lists the tools of all servers as mcp__server__tool, sorted by name.
// A server that cannot start, a collision or too many tools is a fault.Final; a URL that does
// not answer is a fault.Wait.
func (p *Pool) Tools(ctx context.Context, servers map[string]config.MCPServer, getenv func(string) string) ([]llm.Tool, error) {
	byName, err := p.toolsByName(ctx, servers, getenv)
	if err != nil {
		return nil, err
	}
	var tools []llm.Tool
	for _, tool := range byName {
		tools = append(tools, tool.Tool)
	}
	slices.SortFunc(tools, func(a, b llm.Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools, nil
}

// Call runs one tool, once. Every failure is text for the model, and err only
// means that ctx was cancelled, which also ends the server that was called. The
// text is never empty and can reach 1 MiB: pass it through tools.Runner.LimitOutput.
func (p *Pool) Call(ctx context.Context, servers map[string]config.MCPServer, getenv func(string) string, call llm.Call) (string, error) {
	if call.Invalid != "" {
		return "Error: " + call.Invalid, nil
	}
	byName, err := p.toolsByName(ctx, servers, getenv)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "Error: " + err.Error(), nil
	}
	tool, ok := byName[strings.ToLower(call.Name)]
	if !ok {
		return fmt.Sprintf("Error: no MCP server has a tool named %q", call.Name), nil
	}
	text := tool.server.call(ctx, tool.remote, call.Arguments, p.callTimeout)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return text, nil
}

// Close ends every server and its process group. The pool may be used again.
func (p *Pool) Close() {
	p.mu.Lock()
	running := p.servers
	p.servers = map[string]*server{}
	p.mu.Unlock()
	for _, s := range running {
		s.stop()
	}
	for _, s := range running {
		<-s.gone
	}
}

// toolsByName maps each tool's name, in lower case as permission rules see it, to its server.
func (p *Pool) toolsByName(ctx context.Context, servers map[string]config.MCPServer, getenv func(string) string) (map[string]remoteTool, error) {
	running, err := p.reconcile(servers, getenv)
	if err != nil {
		return nil, err
	}
	byName := map[string]remoteTool{}
	var counts []string
	for _, s := range running {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ready:
		}
		if s.err != nil {
			return nil, s.err
		}
		for _, tool := range s.tools {
			key := strings.ToLower(tool.Name)
			if other, taken := byName[key]; taken {
				return nil, fault.Finalf("the tool %q of mcp_servers.%s and the tool %q of mcp_servers.%s would both be named %s; rename or remove a server",
					other.remote, other.server.name, tool.remote, s.name, tool.Name)
			}
			byName[key] = tool
		}
		counts = append(counts, fmt.Sprintf("%s has %d", s.name, len(s.tools)))
	}
	if len(byName) > maxTools {
		return nil, fault.Finalf("the MCP servers have %d tools (%s), and a model is sent at most %d beside the built-in ones; remove a server from %s, or have one offer fewer",
			len(byName), strings.Join(counts, ", "), maxTools, config.SettingsFile)
	}
	return byName, nil
}

// reconcile makes the running servers those of the settings, and returns them sorted by name.
func (p *Pool) reconcile(servers map[string]config.MCPServer, getenv func(string) string) ([]*server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, s := range p.servers {
		if _, wanted := servers[name]; !wanted {
			s.stop()
			delete(p.servers, name)
		}
	}
	var running []*server
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		spec, err := resolve(name, servers[name], getenv)
		if err != nil {
			return nil, err
		}
		spec.dir = p.Dir
		s := p.servers[name]
		if s != nil && !s.serves(spec) {
			s.stop()
			s = nil
		}
		if s == nil {
			s = start(spec, p.startTimeout)
			p.servers[name] = s
		}
		running = append(running, s)
	}
	return running, nil
}
