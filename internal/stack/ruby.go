package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	rubyTestFile = regexp.MustCompile(`^test_.*\.rb$|_(spec|test)\.rb$`)
	rakeTestTask = regexp.MustCompile(`TestTask\.(new|create)\b`)
)

func rubySuites(f folder) (suites []Suite) {
	tests := f.find(rubyTestFile.MatchString, "Gemfile")
	in := func(dir string) bool {
		return slices.ContainsFunc(tests, func(file string) bool { return contains(dir, file) })
	}
	switch {
	case !f.has("Gemfile") || !in("spec") && !in("test"):
		return nil
	case !f.installed("bundle"):
		return []Suite{{NotRun: "bundle is not installed"}}
	}
	add := func(command string, allow ...string) {
		suites = append(suites, Suite{Setup: "bundle install", Test: command, allow: withArguments(allow...)})
	}
	gemspecs := f.find(func(name string) bool { return path.Ext(name) == ".gemspec" }, "Gemfile")
	dirs := []string{"test", "spec"}
	if in("spec") && (f.has(".rspec") || strings.Contains(f.read(append(gemspecs, "Gemfile", "Gemfile.lock")...), "rspec")) {
		add("bundle exec rspec", "bundle exec rspec")
		dirs = dirs[:1]
	}
	switch dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !in(dir) }); {
	case len(dirs) == 0:
	case f.has("bin/rails") && f.has("config/application.rb"):
		add("bin/rails test", "bin/rails test")
	case rakeTestTask.MatchString(f.read("Rakefile")):
		add("bundle exec rake test", "bundle exec rake test")
	default:
		add(`bundle exec ruby -Ilib -I`+strings.Join(dirs, " -I")+` -e 'Dir["./{`+strings.Join(dirs, ",")+
			`}/**/{test_*,*_test,*_spec}.rb"].sort.each { |file| require file }'`, "bundle exec ruby -Ilib -I"+dirs[0])
	}
	return suites
}
