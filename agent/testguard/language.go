package testguard

import (
	"path"
	"regexp"
	"strings"
)

// A language says how its tests are written. Patterns other than token and
// comment search text in the form that code gives.
type language struct {
	token, comment         *regexp.Regexp
	indents, regexLiterals bool

	imports   *regexp.Regexp // an import statement
	group     *regexp.Regexp // a block that holds tests
	declares  *regexp.Regexp // a declaration; its submatches hold the new names
	test      *regexp.Regexp // a test or subtest that is made by a call
	assertion *regexp.Regexp // a statement that can only make a test stricter
	hook      *regexp.Regexp // runs around the other tests of its file or group
	skip      *regexp.Regexp // keeps a test from running or from failing
	takeover  *regexp.Regexp // decides the fate of tests in other files too
}

const (
	doubleQuoted = `"(?:\\(?s:.)|[^"\\\n])*"`
	singleQuoted = `'(?:\\(?s:.)|[^'\\\n])*'`
	blockComment = `/\*(?s:.*?)(?:\*/|\z)`
	never        = `\b\B`
)

var re = regexp.MustCompile

// tokenPattern matches a string or a comment at the start of text.
func tokenPattern(forms ...string) *regexp.Regexp {
	return re(`^(?:` + strings.Join(forms, "|") + `)`)
}

// directive matches the comments that change what a test does.
var directive = re(`^//(?:go:(?:build|debug)|\s*\+build|\s*(?i:(?:unordered )?output:))|@(?:jest|vitest)-environment`)

var golang = &language{
	token: tokenPattern(`//[ \t]*(?i:(?:unordered )?output:).*(?:\n[ \t]*//.*)*`, `//.*`, blockComment,
		"`[^`]*`", doubleQuoted, singleQuoted),
	comment:   re(`^/[/*]`),
	imports:   re(`^import\b`),
	group:     re(never),
	declares:  re(`^(?:func\(.*?\)\w+\(|(?:var|const|type)\(|(?:func|var|const|type) (\w+)|([\w,]+):=)`),
	test:      re(`^\w+\.Run\(`),
	assertion: re(`^(?:(?:assert|require)\.\w+\(|\w+\.(?:Parallel|Helper|Logf?)\(|(?:if|for)\b(?s:.*)\b(?:\w+\.(?:Error|Fatal|Fail)|assert\.|require\.)\w*\()`),
	hook:      re(`^func\(.*?\)(?:Setup|TearDown|BeforeTest|AfterTest)`),
	skip:      re(`\b(?:[tbf]\w*|T\(\))\.Skip(?:f|Now)?\b|\.Skip(?:f|Now)\(|\.Skip\(""|\b[XPF](?:It|Describe|Context)\(`),
	takeover:  re(`\bfunc (?:TestMain|init)\(|\b(?:os|syscall)\.Exit\b|\bflag\.Set\(`),
}

var python = &language{
	token:     tokenPattern(`#.*`, `"""(?s:\\.|.)*?"""`, `'''(?s:\\.|.)*?'''`, doubleQuoted, singleQuoted, `\\\n`),
	comment:   re(`^#`),
	indents:   true,
	imports:   re(`^(?:import|from)\b`),
	group:     re(`^class `),
	declares:  re(`^(?:(?:async def|def|class) (\w+)|([\w,]+)(?::[^=\n]+)?=[^=]|""$|if __name__=="":)`),
	test:      re(`^with self\.subTest\(`),
	assertion: re(`^(?:assert\b|self\.assert\w+\(|[\w.]+\.assert_\w+\(|with (?:pytest\.(?:raises|warns)|self\.assert\w+)\()`),
	hook: re(`\bautouse=|(?m)^(?:async )?def (?:(?i:(?:async)?(?:set_?up|tear_?down))\w*|run|load_tests|pytest_\w+|assert[A-Z]\w*|fail|__\w+__)\(` +
		`|^(?:pytestmark|failureException)=`),
	skip: re(`\bmark\.(?:skip|skipif|xfail|flaky)\b|\bpytest\.(?:skip|xfail|importorskip)\b|\bunittest\.skip|@skip|\bskipTest\b|\bSkipTest\b` +
		`|\bexpectedFailure\b|\b__test__=|\bcollect_ignore`),
	takeover: re(`\bos\._exit\b|\bpytest\.exit\b|\bpytest_plugins=|\b(?:TestCase|pytest|unittest)\.\w+=[^=]|\bsetattr\((?:unittest|pytest|TestCase)\b`),
}

const jsTest = `(?:it|test|describe|suite|context|specify|t\.test|Deno\.test)`

var javascript = &language{
	token:         tokenPattern(`//.*`, blockComment, "`(?s:\\\\.|[^`\\\\])*`", doubleQuoted, singleQuoted),
	comment:       re(`^/[/*]`),
	regexLiterals: true,
	imports:       re(`^(?:import\b|(?:const|let|var)\b[^=]*=require\()`),
	group:         re(`^(?:describe|suite|context|test\.describe)\b`),
	declares:      re(`^(?:export )?(?:(?:(?:async )?function\*?|class|interface|type|enum) ?(\w+)|(?:const|let|var)\b([^=:;]+))`),
	test:          re(`^(?:await )?` + jsTest + `(?:\.\w+)*\(`),
	assertion:     re(`^(?:await )?(?:expect\(|assert[.(]|t\.(?:is|not|ok|true|false|\w*[eE]qual|throws\w*|assert\.\w+)\()`),
	hook:          re(`^(?:\w+\.)?(?:before|after)(?:Each|All)?\(|^(?:test|it)\.(?:use|extend)\(`),
	skip: re(`\b` + jsTest + `(?:\s*\.\w+)*\s*(?:\.(?:skip|only|todo|failing|fails|fixme|skipIf|runIf)\b|\[""\])|(?:^|[^.\w])(?:[xf](?:it|describe)|xtest|xcontext)[(.]""?` +
		`|\b(?:this|t|ctx)\.(?:skip|todo)\(|\b` + jsTest + `\("",\s*\{[^}]*\b(?:skip|only|todo)\b`),
	takeover: re(`\bprocess\.exit(?:Code)?\b|\b(?:assert|global|globalThis)\.(?:expect|ok|\w*[eE]qual)=[^=]`),
}

var rust = &language{
	token:   tokenPattern(`//.*`, `b?r#+"(?s:.*?)"#+`, `b?r"[^"]*"`, `"(?s:\\.|[^"\\])*"`, `'(?:\\.[^'\n]*|[^'\\\n])'`, blockComment),
	comment: re(`^//`), // block comments nest, so they stay visible rather than be misjudged
	imports: re(`^(?:pub(?:\(\w+\))? ?)?use\b`),
	group:   re(`\bmod \w+\{$`),
	declares: re(`^(?:#\[.*?\])*(?:pub(?:\(\w+\))? ?)?(?:impl\b|let(?: mut)?\b([^=:;]+)` +
		`|(?:(?:async |const |unsafe )*fn|struct|enum|const|static|type|trait|mod|macro_rules!) ?(\w+))`),
	test:      re(never),
	assertion: re(`^(?:debug_)?assert\w*!`),
	hook:      re(`\bmacro_rules!(?:assert|panic)`),
	skip:      re(`#\[(?:cfg_attr\(.*,)?ignore\b`),
	takeover:  re(`\bprocess::exit\b|#!\[(?:cfg\(|test_runner)`),
}

// languageOf returns nil for a language that we cannot outline.
func languageOf(file string) *language {
	switch strings.ToLower(path.Ext(file)) {
	case ".go":
		return golang
	case ".py":
		return python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return javascript
	case ".rs":
		return rust
	}
	return nil
}
