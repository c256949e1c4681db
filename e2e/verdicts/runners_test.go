package verdicts_test

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/git/gittest"
)

// runner writes a project in its language, and knows how a person would test it.
type runner struct {
	name, program string
	// install puts what $OODA_TEST_RUNNERS holds where the runner's own installer would. Without it, setup is "auto".
	install string
	files   func(p *project) gittest.Files
	command func(p *project) string
	// flagsInCommand is set if flags have no place in the project's files, so that test_command has to carry them.
	flagsInCommand bool
}

const (
	installPytest = `python3 -m venv --without-pip .venv && echo $RUNNERS/venv/lib/*/site-packages >"$(echo .venv/lib/*/site-packages)/runners.pth"`
	installNode   = `mkdir node_modules && ln -s $RUNNERS/node_modules/* $RUNNERS/node_modules/.bin node_modules`
)

var runners = []runner{
	{name: "go", program: "go", files: goFiles, command: goCommand, flagsInCommand: true},
	{name: "unittest", program: "python3", files: unittestFiles, command: unittestCommand, flagsInCommand: true},
	{name: "pytest", program: "python3", install: installPytest, files: pytestFiles, command: always(".venv/bin/python -m pytest")},
	{name: "node", program: "npm", files: nodeTest.files, command: nodeCommand},
	{name: "jest", program: "npm", install: installNode, files: jest.files, command: always("npm test")},
	{name: "vitest", program: "npm", install: installNode, files: vitest.files, command: always("npm test")},
	{name: "cargo", program: "cargo", files: cargoFiles, command: cargoCommand, flagsInCommand: true},
}

func always(command string) func(*project) string { return func(*project) string { return command } }

func when(condition bool, text string) string { return either(condition, text, "") }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// each runs every command, and fails if any does.
func each(commands []string) string {
	return "s=0; (" + strings.Join(commands, ") || s=1; (") + ") || s=1; exit $s"
}

// syntax is how a language writes a test's statements. Each is a format.
type syntax struct{ trace, assert, exists, not, write, equal, separator string }

// body is a test's statements. It notes in the oracle's trace when it begins, and when it has passed.
func (s syntax) body(c *testCase, module string) string {
	file := c.function + ".out"
	exists, write := fmt.Sprintf(s.exists, file), fmt.Sprintf(s.write, file)
	lines := []string{fmt.Sprintf(s.trace, "begin "+c.id)}
	switch c.artefact {
	case writes:
		lines = append(lines, write)
	case reads:
		lines = append(lines, fmt.Sprintf(s.assert, exists))
	case refuses:
		lines = append(lines, fmt.Sprintf(s.assert, s.not+exists), write)
	case baseline:
		lines = append(lines, fmt.Sprintf(s.assert, "seen(\""+file+"\")"))
	}
	lines = append(lines, fmt.Sprintf(s.assert, module+c.function+"()"+s.equal+"1"), fmt.Sprintf(s.trace, "passed "+c.id))
	return strings.Join(lines, s.separator)
}

// source writes a unit's functions with a format for the name and the body.
func (u *unit) source(format, result, crash string) (text string) {
	for _, c := range u.cases {
		text += fmt.Sprintf(format, c.function, either(c.crashes, crash, result+either(c.broken, "2", "1")))
	}
	return text + when(u.sourceSyntax, syntaxError)
}

const syntaxError = "\n) oops (\n"

func (u *unit) sourceName() string { return u.name + when(u.sourceMoved, "moved") }

func (u *unit) testName() string { return u.name + when(u.testMoved, "more") }

func (u *unit) put(files gittest.Files, sourcePath, source, testPath, tests string) {
	if !u.sourceGone {
		files[sourcePath] = source
	}
	files[testPath] = tests + when(u.testSyntax, syntaxError)
}

var goDirs = []string{".", "inner", "module"}

func goFiles(p *project) gittest.Files {
	s := syntax{"trace(%q)", "if !(%s) { t.Fatal(\"wrong\") }", "exists(%q)", "!", "seen(%q)", " == ", "\n\t"}
	files := gittest.Files{"go.mod": "module shop\n\ngo 1.21\n"}
	for _, u := range p.units {
		dir := goDirs[u.pkg]
		if dir == "module" {
			files["module/go.mod"] = "module module\n\ngo 1.21\n"
		}
		files[path.Join(dir, "help.go")] = `package shop

import "os"

func trace(line string) {
	if f, err := os.OpenFile(os.Getenv("TRACE"), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		f.WriteString(line + "\n")
		f.Close()
	}
}

func exists(name string) bool { _, err := os.Stat(name); return err == nil }

func seen(name string) bool { defer os.WriteFile(name, nil, 0o644); return exists(name) }
`
		tests := "package shop\n\nimport \"testing\"\n"
		for _, c := range u.cases {
			tests += fmt.Sprintf("\nfunc Test_%s(t *testing.T) {\n\tif %soff { t.Skip() }\n\t%s%s\n}\n", c.id, u.name, when(c.skipped, "t.Skip()\n\t"), s.body(c, ""))
		}
		source := fmt.Sprintf("package shop\n\nvar %soff = %v\n", u.name, u.off) + u.source("\nfunc %s() int { %s }\n", "return ", `panic("boom")`)
		u.put(files, path.Join(dir, u.sourceName()+".go"), source, path.Join(dir, u.testName()+either(u.testHidden, ".txt", "_test.go")), tests)
	}
	return files
}

func goCommand(p *project) string {
	// Go has no quiet flag, so it gets the one that changes its output most.
	command := "go test" + when(p.quiet, " -json") + when(p.stop, " -failfast -p 1") + " ./..."
	if slices.ContainsFunc(p.units, func(u *unit) bool { return goDirs[u.pkg] == "module" && !u.testHidden }) {
		return each([]string{command, "cd module && " + command})
	}
	return command
}

const pythonHelpers = `import os
from os.path import exists


def trace(line):
    with open(os.environ.get("TRACE", os.devnull), "a") as f:
        f.write(line + "\n")


def seen(name):
    before = exists(name)
    open(name, "w").close()
    return before
`

var pythonDirs = []string{".", "tests/unit", "tests/integration"}

func pythonFiles(p *project, tests func(u *unit, s syntax) string) gittest.Files {
	files := gittest.Files{"helpers.py": pythonHelpers}
	for _, u := range p.units {
		source := "off = " + either(u.off, "True\n", "False\n") + u.source("\n\ndef %s():\n    %s\n", "return ", "raise KeyError('boom')")
		file := either(u.testHidden, "check_"+u.name, either(u.testMoved, u.name+"_test", "test_"+u.name)) + ".py"
		text := "from helpers import exists, seen, trace\nimport " + u.name + "\n" + tests(u, syntax{"trace(%q)", "assert %s", "exists(%q)", "not ", "seen(%q)", " == ", "\n    "})
		u.put(files, u.sourceName()+".py", source, path.Join(pythonDirs[u.pkg], file), text)
	}
	return files
}

func unittestFiles(p *project) gittest.Files {
	return pythonFiles(p, func(u *unit, s syntax) string {
		s.assert, s.separator = "self.assertTrue(%s)", "\n        "
		text := fmt.Sprintf("import unittest\n\n\n@unittest.skipIf(%s.off, 'off')\nclass Unit(unittest.TestCase):", u.name)
		for _, c := range u.cases {
			text += fmt.Sprintf("\n    %sdef test_%s(self):\n        %s\n", when(c.skipped, "@unittest.skip('later')\n    "), c.id, s.body(c, u.name+"."))
		}
		return text
	})
}

func unittestCommand(p *project) string {
	command := "python3 -m unittest discover" + when(p.quiet, " -q") + when(p.stop, " -f")
	var searches []string
	for _, u := range p.units {
		if search := command + " -s " + pythonDirs[u.pkg] + when(u.testMoved, " -p '*_test.py'"); !u.testHidden && !slices.Contains(searches, search) {
			searches = append(searches, search)
		}
	}
	if len(searches) == 0 {
		return command
	}
	return each(searches)
}

func pytestFiles(p *project) gittest.Files {
	files := pythonFiles(p, func(u *unit, s syntax) string {
		text := fmt.Sprintf("import pytest\n\npytestmark = pytest.mark.skipif(%s.off, reason='off')\n", u.name)
		for _, c := range u.cases {
			text += fmt.Sprintf("\n\n%sdef test_%s():\n    %s\n", when(c.skipped, "@pytest.mark.skip\n"), c.id, s.body(c, u.name+"."))
		}
		return text
	})
	files["pytest.ini"] = "[pytest]\naddopts =" + when(p.quiet, " -qq --tb=no") + when(p.stop, " -x") + "\n"
	return files
}

// javascript is a runner that `npm test` starts.
type javascript struct{ script, quiet, stop, imports, extension string }

var (
	// node:test has no flag that stops it early.
	nodeTest = javascript{"node --test", " --test-reporter=dot", "", `const { test } = require("node:test");`, ".js"}
	jest     = javascript{"jest --runInBand", " --silent --reporters=summary", " --bail", "", ".js"}
	vitest   = javascript{"vitest run --no-file-parallelism", " --silent --reporter=dot", " --bail=1", `import { test } from "vitest"; import { createRequire } from "node:module"; const require = createRequire(import.meta.url);`, ".mjs"}
)

var javascriptDirs = []string{"lib", "lib/inner", "server"}

func (j javascript) files(p *project) gittest.Files {
	s := syntax{"trace(%q);", "assert.ok(%s);", "fs.existsSync(%q)", "!", "seen(%q);", " === ", "\n  "}
	manifest := func(arguments string) string {
		return fmt.Sprintf("{\"scripts\": {\"test\": %q}}\n", j.script+when(p.quiet, j.quiet)+when(p.stop, j.stop)+arguments)
	}
	files := gittest.Files{"package.json": manifest(when(j == nodeTest, " lib/"))}
	for _, u := range p.units {
		dir := javascriptDirs[u.pkg]
		if j == nodeTest && dir == "server" {
			files["server/package.json"] = manifest("")
		}
		tests := j.imports + `
const assert = require("node:assert"), fs = require("node:fs"), unit = require("./` + u.name + `.js");
const trace = (line) => process.env.TRACE && fs.appendFileSync(process.env.TRACE, line + "\n");
const seen = (name) => { const before = fs.existsSync(name); fs.writeFileSync(name, ""); return before; };
const maybe = unit.off ? test.skip : test;
`
		for _, c := range u.cases {
			tests += fmt.Sprintf("\n%s(%q, () => {\n  %s\n});\n", either(c.skipped, "test.skip", "maybe"), c.id, s.body(c, "unit."))
		}
		source := fmt.Sprintf("exports.off = %v;\n", u.off) + u.source("exports.%s = () => { %s; };\n", "return ", `throw new Error("boom")`)
		u.put(files, path.Join(dir, u.sourceName()+".js"), source, path.Join(dir, u.testName()+either(u.testHidden, ".check", ".test")+j.extension), tests)
	}
	return files
}

func nodeCommand(p *project) string {
	if slices.Contains(p.packages(), 2) {
		return each([]string{"npm test", "cd server && npm test"})
	}
	return "npm test"
}

func cargoFiles(p *project) gittest.Files {
	s := syntax{"trace(%q);", "assert!(%s);", "exists(%q)", "!", "seen(%q);", " == ", "\n    "}
	files := gittest.Files{"Cargo.toml": "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n\n[profile.dev]\ndebug = false\nincremental = false\n"}
	for _, u := range p.units {
		dir := fmt.Sprint("crates/part", u.pkg)
		if files[dir+"/Cargo.toml"] == "" {
			files[dir+"/Cargo.toml"] = fmt.Sprintf("[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n", path.Base(dir))
			files[dir+"/src/lib.rs"] = `#![allow(unused)]
use std::{env, fs, io::Write};

fn trace(line: &str) {
    if let Ok(name) = env::var("TRACE") {
        fs::OpenOptions::new().append(true).open(name).unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

fn exists(name: &str) -> bool { fs::metadata(name).is_ok() }

fn seen(name: &str) -> bool { let before = exists(name); fs::write(name, "").unwrap(); before }
`
		}
		// Rust cannot skip at run time, so the flag leaves the module out.
		files[dir+"/src/lib.rs"] += fmt.Sprintf("\nmod %s;\n", u.name) +
			when(!u.testHidden, fmt.Sprintf("#[cfg(%s)]\nmod %s_tests;\n", either(u.off, "any()", "test"), u.testName()))
		tests := "use crate::*;\n"
		for _, c := range u.cases {
			tests += fmt.Sprintf("\n#[test]\n%sfn %s() {\n    %s\n}\n", when(c.skipped, "#[ignore]\n"), c.id, s.body(c, u.name+"::"))
		}
		u.put(files, dir+"/src/"+u.sourceName()+".rs", u.source("pub fn %s() -> i32 { %s }\n", "", `panic!("boom")`), dir+"/src/"+u.testName()+"_tests.rs", tests)
	}
	return files
}

func cargoCommand(p *project) string {
	return "cargo test --workspace" + when(p.quiet, " -q") + when(!p.stop, " --no-fail-fast")
}
