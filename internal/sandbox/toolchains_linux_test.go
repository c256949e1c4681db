package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// stacks are small projects with one dependency, set up with the network and tested without.
var stacks = map[string]struct {
	program     string
	files       map[string]string
	setup, test string
}{
	"Go": {"go", map[string]string{
		"go.mod": "module m\ngo 1.21\n",
		"m_test.go": "package m\nimport (\"net/http\"; \"net/http/httptest\"; \"testing\"; \"github.com/google/uuid\")\n" +
			"func TestIt(t *testing.T) { if _, err := http.Get(httptest.NewServer(nil).URL + \"/\" + uuid.NewString()); err != nil { t.Fatal(err) } }",
	}, "go get github.com/google/uuid@v1.6.0", "go test ./..."},
	"Python": {"python3", map[string]string{
		"test_it.py": "import shutil, socket\ndef test_it(tmp_path):\n  shutil.copy2(__file__, tmp_path)\n" +
			"  with socket.create_server(('', 0)) as s: socket.create_connection(('localhost', s.getsockname()[1]))",
	}, "python3 -m venv .venv && .venv/bin/pip install pytest==8.3.4", ".venv/bin/pytest"},
	"Node": {"npm", map[string]string{
		"package.json": `{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}`,
		"it.test.js": `require("is-number"); require("node:test")("it", async () => {
			const server = require("http").createServer((_, reply) => reply.end()).listen(0)
			await fetch("http://localhost:" + server.address().port); server.close() })`,
	}, "npm install --no-audit && npm ci --no-audit", "npm test"},
	"Rust": {"cargo", map[string]string{
		"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"",
		"src/lib.rs": `#[test] fn it() { assert_eq!(itoa::Buffer::new().format(1), "1") }`,
	}, "cargo fetch", "cargo test"},
}

func TestRealStacks(t *testing.T) {
	if os.Getenv("OODA_TEST_REGISTRIES") == "" {
		t.Skip("set OODA_TEST_REGISTRIES=1 to install packages from the network")
	}
	for name, stack := range stacks {
		t.Run(name, func(t *testing.T) {
			onTiers(t, []string{"full", "Landlock 9", "Landlock 4"}, func(b *box) {
				b.needs(stack.program)
				for file, text := range stack.files {
					b.write("checkout/"+file, text)
				}
				if cache, err := exec.Command("go", "env", "GOCACHE").Output(); err == nil { // spares compiling the standard library
					b.Env = append(b.Env, "GOCACHE="+strings.TrimSpace(string(cache)))
				}
				b.Network = true
				b.can(stack.setup)
				b.Network = false
				b.can(stack.test)
			})
		})
	}
}

func TestGoModulesComeFromTheHostWithoutNetwork(t *testing.T) {
	onTiers(t, []string{"full", "Landlock 9"}, func(b *box) {
		b.needs("go")
		b.Setenv("GOMODCACHE", b.root+"/modules")
		b.write("modules/cache/download/example.test/m/@v/list", "v1.2.3\n")
		b.write("modules/cache/download/example.test/m/@v/v1.2.3.info", `{"Version": "v1.2.3"}`)
		b.write("modules/cache/download/example.test/m/@v/v1.2.3.mod", "module example.test/m\n")
		b.can(`GOSUMDB=off go list -m example.test/m@v1.2.3 && ls "$GOMODCACHE/cache/download/example.test"`)
	})
}
