package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/diff"
)

func TestWhatATestRunOrABuildWroteIsAByProduct(t *testing.T) {
	f := newFixture(t, nil)
	changed := []diff.File{
		{Path: "src/a.py", Status: diff.Modified}, {Path: "runs.csv", Status: diff.Modified}, {Path: "calc", Status: diff.Added, Binary: true},
	}
	unmeant := func(a args) []string {
		return f.ByProducts(callOf(bash, a), []string{"cd api && ./verify --all"}, changed)
	}
	all, output, binary := []string{"src/a.py", "runs.csv", "calc"}, []string{"runs.csv", "calc"}, []string{"calc"}
	for script, want := range map[string][]string{
		"make test": all, "python3 -m pytest -x tests/ 2>&1 | tail -5": all, "cd api && ./verify --all -v": all, "sh test.sh": all,
		"source .venv/bin/activate; CI=1 timeout 9 uv run pytest; git diff": all, "go vet ./... && go test -run X ./...": all, "npm run test:unit": all,
		"python tests/test_a.py": all, "npx jest": all, "./gradlew test": all, "node --test": all, "python -m unittest -v": all,

		"pytest > runs.csv 2>&1": all, "make test | grep FAIL >> runs.csv": all, "(cd src; pytest) | tee runs.csv": all,

		"echo x > src/a.py && pytest > runs.csv": output, "cat > src/a.py <<EOF\npytest\nEOF\npytest": output, "echo x | tee src/a.py; pytest": output,
		"sed -i s/a/b/ src/a.py && make test": output, "cd src; echo x >> a.py; pytest": output, "cp /tmp/a.py src/ && pytest": output,
		"echo x > " + f.path("src/a.py") + "; pytest": output,

		"make": binary, "go build": binary, "black . && pytest": binary, "sed -i s/a/b/ src/*.py; pytest": binary, "$EDIT; pytest": binary,
		"python tests/make_data.py": binary, "black tests/test_a.py": binary, "make generate": binary, "./verify --mend": binary,

		"find . -name '*.pyc' -delete; pytest": all, "rm -f runs.csv calc; make test": all, "git stash; pytest; git stash pop": all,
		"cc -o calc calc.c": binary, "go build -o calc . && ./calc": binary,
		"cp logo calc": nil,
	} {
		assert.Equal(t, want, unmeant(args{"command": script}), script)
	}
	moved := []diff.File{{Path: "out/old", Status: diff.Deleted}, {Path: "out/new", Status: diff.Added}}
	assert.Equal(t, []string{"out/new"}, f.ByProducts(callOf(bash, args{"command": "rm -r out; mkdir out; make test"}), nil, moved))
	assert.Empty(t, unmeant(args{"command": "npx jest -u", "keep": true}))
}
