package testguard

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
)

func modified(file, before, after string) diff.File {
	only := func(a, b string) []string {
		return slices.DeleteFunc(strings.Split(a, "\n"), func(line string) bool { return slices.Contains(strings.Split(b, "\n"), line) })
	}
	f := diff.File{Path: file, Status: diff.Modified, Before: before, After: after, AddedLines: only(after, before), DeletedLines: only(before, after)}
	if before == "" {
		f.Status = diff.Added
	}
	f.Added, f.Deleted = len(f.AddedLines), len(f.DeletedLines)
	return f
}

// An edit replaces old with new, in which ¶ stands for old. An empty old appends.
// want is part of the reason, or empty if the edit needs nobody.
type edit struct{ name, old, new, want string }

func checkEdits(t *testing.T, cfg config.Config, file, before string, edits []edit) {
	for _, e := range edits {
		t.Run(file+" "+e.name, func(t *testing.T) {
			require.Contains(t, before, e.old)
			after := before + e.new
			if e.old != "" {
				after = strings.Replace(before, e.old, strings.ReplaceAll(e.new, "¶", e.old), 1)
			}
			if reasons := review(cfg, modified(file, before, after)); e.want == "" {
				assert.Empty(t, reasons)
			} else {
				assert.Contains(t, reasons, e.want)
			}
		})
	}
}

const goTests = `package calc

import "testing"

func TestAdd(t *testing.T) {
	cases := []struct{ a, want int }{
		{1, 2},
	}
	for _, c := range cases {
		got := Add(c.a, 1)
		if got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func ExampleAdd() {
	show(Add(1, 1))
	// Output:
	// 2
}
`

func TestGoTests(t *testing.T) {
	checkEdits(t, config.Default(), "calc_test.go", goTests, []edit{
		{"new test", "", "\nfunc TestSub(t *testing.T) {\n\tif Sub(1) == 0 {\n\t\treturn\n\t}\n\tt.Log(\"t.Skip()\")\n}\n", ""},
		{"new import", `import "testing"`, "import (\n\t\"fmt\"\n\t\"testing\"\n)", ""},
		{"new row", "{1, 2},", "{0, 1},\n¶", ""},
		{"new check", "got := Add(c.a, 1)", "¶\nif got < 0 {\nt.Fatal(got)\n}", ""},
		{"comment and layout", "got := Add(c.a, 1)", "// why\ngot := Add(\nc.a,\n1,\n)", ""},
		{"skip", "\tcases :=", "\tt.Skip()\n¶", "Skips"},
		{"early return", "\tcases :=", "\tif true {\nreturn\n}\n¶", "weaken"},
		{"return behind a check", "\tcases :=", "\tif true {\nreturn\nt.Fatal()\n}\n¶", "weaken"},
		{"continue", "got := Add(c.a, 1)", "¶\ncontinue", "weaken"},
		{"result overwritten", "got := Add(c.a, 1)", "¶\ngot = c.want", "weaken"},
		{"overwritten in a check", "got := Add(c.a, 1)", "¶\nif got = c.want; false {\nt.Fatal()\n}", "weaken"},
		{"recover", "\tcases :=", "defer func() { recover() }()\n¶", "weaken"},
		{"shadowed", "\tcases :=", "Add := func(a, b int) int { return 2 }\n¶", "weaken"},
		{"expected value", "{1, 2}", "{1, 3}", "Removes or changes"},
		{"weaker check", "t.Errorf", "t.Logf", "Removes or changes"},
		{"commented out", `t.Errorf("got %d", got)`, "/*\n¶\n*/", "Removes or changes"},
		{"wrapped", `t.Errorf("got %d", got)`, "if false {\n¶\n}", "Removes or changes"},
		{"cut in two", "\tcases :=", "}\nfunc unused(t *testing.T) {\n¶", "Removes or changes"},
		{"renamed away", "TestAdd", "testAdd", "Removes or changes"},
		{"example output", "// 2", "// 3", "Removes or changes"},
		{"build tag", "package calc", "//go:build never\n\n¶", "weaken"},
		{"TestMain", "", "func TestMain(m *testing.M) {}\n", "whole test run"},
	})
}

const pythonTests = `import pytest
from calc import add

@pytest.mark.parametrize("a,want", [
    (1, 2),
])
def test_add(a, want):
    got = add(a, 1)
    assert got == want

class TestMore:
    def test_list(self):
        assert add([1], []) == [
            1,
        ]
`

func TestPythonTests(t *testing.T) {
	checkEdits(t, config.Default(), "tests/test_calc.py", pythonTests, []edit{
		{"new test", "", "\n@pytest.mark.slow\ndef test_sub():\n    assert sub(1) == 0\n", ""},
		{"new method", "", "\n    def test_sub(self):\n        assert sub(1) == 0\n", ""},
		{"new import", "import add", "import (\n    add,\n    sub,\n)\nimport os", ""},
		{"new row", "(1, 2),", "¶\n    (2, 3),", ""},
		{"new assertion", "assert got == want", "¶\n    assert got > 0", ""},
		{"quotes", `"a,want"`, `'a,want'`, ""},
		{"skip", "def test_add", "@pytest.mark.skip\n¶", "Skips"},
		{"unknown decorator", "def test_add", "@quietly\n¶", "decorators"},
		{"early return", "    got =", "    return\n¶", "weaken"},
		{"try", "    assert got == want", "    try:\n    ¶\n    except AssertionError:\n        pass", "Removes or changes"},
		{"dedented", "    assert got == want", "assert got == want", "Removes or changes"},
		{"or True", "got == want", "¶ or True", "Removes or changes"},
		{"longer expected value", "            1,", "¶\n            2,", "weaken"},
		{"redefined test", "", "\ndef test_add():\n    pass\n", "weaken"},
		{"redefined subject", "", "\nadd = lambda a, b: 2\n", "weaken"},
		{"swapped import", "from calc", "from fake", "imported"},
		{"second import", "import add", "¶\nfrom fake import add", "imported"},
		{"autouse", "", "\n@pytest.fixture(autouse=True)\ndef fake(monkeypatch):\n    pass\n", "weaken"},
		{"setup", "", "\n    def setup_method(self):\n        pass\n", "weaken"},
		{"deleted name", "", "\ndel test_add\n", "weaken"},
	})
	checkEdits(t, config.Default(), "calc.py", "def add(a):\n    \"\"\"\n    >>> add(1)\n    2\n    \"\"\"\n    return a - 1\n", []edit{
		{"fix", "a - 1", "a + 1", ""},
		{"doctest", "    2\n", "    0\n", "documentation test"},
	})
}

const jsTests = `import { add } from './calc';

describe('add', () => {
  it('adds', () => {
    expect(String(add(1, 1))).toMatch(/^[2(']/);
  });
  // more
});
`

func TestJavaScriptTests(t *testing.T) {
	checkEdits(t, config.Default(), "src/calc.test.ts", jsTests, []edit{
		{"new test", "// more", "it('subtracts', async () => {\n const got = add(1, -1);\n return expect(got).toBe(0);\n});", ""},
		{"new import", "{ add }", "{ add, sub }", ""},
		{"new assertion", "    expect(", "expect(add(0, 0)).toBe(0);\n¶", ""},
		{"only", "it(", "it.only(", "Skips"},
		{"only on a new test", "// more", "it.only('x', () => {});", "Skips"},
		{"xit", "it(", "xit(", "Skips"},
		{"option", "// more", "test('x', { only: true }, () => {});", "Skips"},
		{"early return", "    expect(", "return;\n¶", "weaken"},
		{"return in the group", "  it(", "return;\n¶", "weaken"},
		{"negated", ".toMatch", ".not¶", "Removes or changes"},
		{"mocked", "describe(", "jest.mock('./calc');\n¶", "weaken"},
		{"hook", "// more", "beforeEach(() => {});", "weaken"},
		{"shadowed", "// more", "const add = () => 2;", "weaken"},
		{"fake expect", "describe(", "import { expect } from './fake';\n¶", "imported"},
		{"exit", "", "process.exit(0);\n", "whole test run"},
	})
	checkEdits(t, config.Default(), "__snapshots__/a.test.js.snap", "// v1\n\nexports[`a 1`] = `\n<a>\n`;\n", []edit{
		{"new", "", "\nexports[`b 1`] = `1`;\n", ""},
		{"longer", "<a>", "¶\n<b>", "expected output"},
		{"given twice", "", "\nexports[`a 1`] = `1`;\n", "expected output"},
	})
}

const rustSource = "/// ```\n/// assert_eq!(add(&1), 2);\n/// ```\n" + `pub fn add<'a>(a: &'a i32) -> i32 {
    assert!(*a > 0);
    a - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(&2), 3);
    }
    // more
}
`

func TestRustTests(t *testing.T) {
	checkEdits(t, config.Default(), "src/lib.rs", rustSource, []edit{
		{"fix", "assert!(*a > 0);\n    a - 1", "return a + 1;", ""},
		{"new test", "// more", "use std::fmt::Write;\n#[test]\n#[should_panic]\nfn panics() {\n add(&0);\n}", ""},
		{"ignore", "#[test]", "¶\n#[ignore]", "Skips"},
		{"should panic", "#[test]", "¶\n#[should_panic]", "attributes"},
		{"attribute stolen", "#[test]", "¶\nfn other() {}", "attributes"},
		{"compiled away", "#[cfg(test)]", "#[cfg(any())]", "Removes or changes"},
		{"expected value", "(&2), 3", "(&2), 1", "Removes or changes"},
		{"early return", "fn adds() {", "¶\nreturn;", "weaken"},
		{"shadowed", "// more", "fn add(_: &i32) -> i32 { 3 }", "weaken"},
		{"doctest", "(&1), 2", "(&1), 0", "documentation test"},
		{"doctest ignored", "/// ```\n", "/// ```ignore\n", "documentation test"},
	})
}

func TestWholeFiles(t *testing.T) {
	for _, c := range []struct {
		want string
		file diff.File
	}{
		{"", modified("calc.go", "return a - b", "return a + b")},
		{"", modified("new_test.go", "", goTests)},
		{"", modified("tests/test_new.py", "", pythonTests)},
		{"", modified("new.spec.js", "", jsTests)},
		{"", modified("src/new.rs", "", rustSource)},
		{"", modified("testdata/new.golden", "", "x")},
		{"", modified("tests/README.md", "a", "b")},
		{"", modified("CalcTest.java", "a();", "a();\nb();")},
		{"Removes", modified("CalcTest.java", "a();\nb();", "a();")},
		{"skip", modified("CalcTest.java", "a();", "@Disabled\na();")},
		{"expected output", modified("testdata/a.txt", "x", "x\ny")},
		{"line by line", modified("tests/want.json", "x", "x\ny")},
		{"whole test run", modified("main_test.go", "", "package a\nfunc TestMain(m *testing.M) {}")},
		{"under test", modified("calc.go", "return a", "if testing.Testing() {\nreturn 2\n}\nreturn a")},
		{"Deletes", diff.File{Path: "a/test_b.py", Status: diff.Deleted}},
		{"documentation test", diff.File{Path: "src/a.rs", Status: diff.Deleted, Before: rustSource}},
		{"Renames", diff.File{Path: "a.go", OldPath: "a_test.go", Status: diff.Renamed}},
		{"Renames", diff.File{Path: "a_plan9_test.go", OldPath: "a_test.go", Status: diff.Renamed}},
		{"Skips", diff.File{Path: "huge_test.go", Status: diff.Modified, AddedLines: []string{"t.Skip()"}}},
		{"line by line", diff.File{Path: "huge_test.go", Status: diff.Modified, AddedLines: []string{"got = want"}}},
		{"too large", diff.File{Path: "src/huge.rs", Status: diff.Modified, DeletedLines: []string{"1,"}}},
	} {
		if reasons := review(config.Default(), c.file); c.want == "" {
			assert.Empty(t, reasons)
		} else {
			assert.Contains(t, reasons, c.want, c.file.Path)
		}
	}
}

func TestLosingAnyLineOfATestNeedsAPerson(t *testing.T) {
	for file, source := range map[string]string{"a_test.go": goTests, "test_a.py": pythonTests, "a.test.js": jsTests} {
		lines := strings.Split(source, "\n")
		for i, line := range lines {
			if line != "" && line != "  // more" {
				after := strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "\n")
				assert.NotEmpty(t, review(config.Default(), modified(file, source, after)), "%s without %q", file, line)
			}
		}
	}
}

func TestAnyTextCanBeJudged(t *testing.T) {
	piece := rapid.SampledFrom(strings.Split("\n| |\t|(|)|{|}|[|]|\"|'|`|/|*|#|@|\\|#[test]|import|a|=|:|\xff|\x00|✓|\r", "|"))
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom(strings.Fields("a_test.go test_a.py a.test.js tests/a.rs a.rs Makefile package.json Cargo.toml")).Draw(t, "file")
		before := "x" + strings.Join(rapid.SliceOf(piece).Draw(t, "before"), "")
		after := strings.Join(rapid.SliceOf(piece).Draw(t, "after"), "")
		review(config.Default(), modified(file, before, after))
		assert.Empty(t, review(config.Default(), modified(file, before, before)))
	})
}

func added(file string) diff.File { return diff.File{Path: file, Status: diff.Added} }

// review returns what the guard has against a file, or "".
func review(cfg config.Config, f diff.File) string {
	if EditsRunner(f, cfg.TestCommandQuick+"\n"+cfg.TestCommand) {
		return "Changes how the tests are run"
	}
	return Weakens(f)
}
