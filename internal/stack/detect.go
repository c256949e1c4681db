package stack

import (
	"context"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

// language is how to recognise one language's projects and tests.
type language struct {
	name       string
	manifests  []string
	extensions []string
	testFile   *regexp.Regexp
	// suites returns those of the project in a folder, with commands for that folder. It is nil for a language that ooda can only name.
	suites func(f folder) []Suite
}

var languages = []language{
	{"go", []string{"go.mod"}, []string{".go"}, goTestFile, goSuites},
	{"python", pythonManifests, []string{".py"}, regexp.MustCompile(`^(test_.*|tests|.*_test)\.py$`), pythonSuites},
	{"node", []string{"package.json"}, strings.Fields(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte"), scriptTestFile, nodeSuites},
	{"rust", []string{"Cargo.toml"}, []string{".rs"}, regexp.MustCompile(`^tests\.rs$`), rustSuites},
	{"jvm", jvmManifests, strings.Fields(".java .kt .scala .groovy"), jvmTestFile, jvmSuites},
	{"ruby", []string{"Gemfile"}, []string{".rb"}, rubyTestFile, rubySuites},
	{"php", []string{"composer.json"}, []string{".php"}, phpTestFile, phpSuites},
	{".net", nil, []string{".cs", ".fs"}, regexp.MustCompile(`Tests?\.[cf]s$`), nil},
	{"elixir", []string{"mix.exs"}, []string{".ex", ".exs"}, regexp.MustCompile(`_test\.exs$`), nil},
	{"swift", []string{"Package.swift"}, []string{".swift"}, regexp.MustCompile(`Tests\.swift$`), nil},
	{"dart", []string{"pubspec.yaml"}, []string{".dart"}, regexp.MustCompile(`_test\.dart$`), nil},
	{"perl", []string{"Makefile.PL", "cpanfile"}, []string{".pm", ".pl", ".t"}, regexp.MustCompile(`\.t$`), nil},
	{"c", []string{cmakeLists, "meson.build"}, strings.Fields(".c .cc .cpp .h .hpp"), regexp.MustCompile(`(^test_.*|_(unit)?test)\.(c|cc|cpp)$`), cmakeSuites},
	{"clojure", []string{"deps.edn", "project.clj"}, []string{".clj", ".cljc", ".cljs"}, regexp.MustCompile(`_test\.clj[cs]?$`), nil},
	{"erlang", []string{"rebar.config"}, []string{".erl"}, regexp.MustCompile(`_(tests|SUITE)\.erl$`), nil},
	{"haskell", []string{"stack.yaml", "cabal.project"}, []string{".hs"}, regexp.MustCompile(`Spec\.hs$`), nil},
	{"lua", nil, []string{".lua"}, regexp.MustCompile(`_spec\.lua$`), nil},
	{"r", []string{"DESCRIPTION"}, []string{".R"}, regexp.MustCompile(`^test[-_].*\.R$`), nil},
	{"shell", nil, []string{".bats", ".sh"}, regexp.MustCompile(`\.bats$`), nil},
}

// maxSuites keeps a command within what a shell takes.
const maxSuites = 100

// Detect reads a commit's files and runs nothing. It prefers the project's own
// package manager, and fetches one that this host lacks.
func Detect(ctx context.Context, tree Tree) (Stack, error) {
	return detect(ctx, tree, onPath)
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func topOf(ctx context.Context, tree Tree, installed func(string) bool) folder {
	return folder{dir: ".", repository: &repository{
		names: tree.Names(), texts: map[string]string{}, installed: installed,
		load: func(names []string) ([]string, error) { return tree.Read(ctx, names) },
	}}
}

func detect(ctx context.Context, tree Tree, installed func(string) bool) (Stack, error) {
	root := topOf(ctx, tree, installed)
	var found Stack
	for _, l := range languages {
		found = append(found, l.find(root)...)
	}
	withTests := slices.DeleteFunc(slices.Clone(found), func(s Suite) bool { return s.empty })
	if len(withTests.running()) == 0 {
		if made, ok := makeSuite(root); ok {
			// It is trusted with the suites at the top, and in the folders that it names.
			return append(Stack{made}, withTests.filter(func(s Suite) bool {
				top, _, _ := strings.Cut(s.Dir, "/")
				return top != "." && !strings.Contains(root.read(makefiles...), top)
			})...), root.err
		}
		// With no tests yet, the project at the top is still built.
		return slices.DeleteFunc(found, func(s Suite) bool { return s.empty && s.Dir != "." }), root.err
	}
	// A project with no tests can still fail to compile.
	for _, s := range found {
		if s.build != "" && s.NotRun == "" {
			s.Test = s.build
			withTests = append(withTests, s)
		}
	}
	for i := maxSuites; i < len(withTests); i++ {
		withTests[i].skip("there are too many suites for one command")
	}
	return withTests, root.err
}

// find returns the language's suites, and one that is not run for each group of test files that none of them reaches.
func (l language) find(root folder) (suites Stack) {
	var reached []string
	for _, f := range l.projects(root) {
		for _, s := range l.suites(f) {
			s.Language, s.Dir = l.name, path.Join(f.dir, s.Dir)
			s.Setup, s.Test, s.build = f.command(s.Setup), f.command(s.Test), f.command(s.build)
			if sample.MatchString(f.dir) {
				s.skip("its folder is taken for examples, documents or tests' data")
			}
			suites, reached = append(suites, s), append(reached, f.dir)
		}
	}
	for _, file := range root.find(l.testFile.MatchString) {
		if !slices.ContainsFunc(reached, func(dir string) bool { return contains(dir, file) }) {
			dir := l.projectOf(root, file)
			suites = append(suites, Suite{Language: l.name, Dir: dir, NotRun: "no way to run it was detected"})
			reached = append(reached, dir)
		}
	}
	return suites
}

// sample matches the folders whose projects are seldom meant to pass by themselves.
var sample = regexp.MustCompile(`(^|/)((examples?|samples?|templates?|docs?|website|fuzz|bench(es|marks?)?|build|dist|target)(/|$)|tests?/)`)

// projects returns the top folder, and each that has a manifest.
func (l language) projects(root folder) (folders []folder) {
	if l.suites == nil {
		return nil
	}
	manifests := root.find(func(name string) bool { return slices.Contains(l.manifests, name) })
	root.readEach(manifests) // in one go
	var dirs []string
	for _, manifest := range manifests {
		dirs = append(dirs, path.Dir(manifest))
	}
	slices.Sort(dirs)
	for _, dir := range appendNew([]string{"."}, dirs...) {
		folders = append(folders, root.at(dir))
	}
	return folders
}

// projectOf returns the topmost folder with a manifest above a file, or else the file's top folder.
func (l language) projectOf(root folder, file string) string {
	dirs := append(parents(file), ".")
	for _, dir := range slices.Backward(dirs) {
		if root.at(dir).has(l.manifests...) {
			return dir
		}
	}
	return dirs[max(len(dirs)-2, 0)]
}
