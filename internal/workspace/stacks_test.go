package workspace_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// detected sets a project up as "auto" does.
func detected(t *testing.T, files gittest.Files) fixture {
	return open(t, files, func(c *config.Config) { c.SetupCommand, c.TestCommand = config.Auto, config.Auto })
}

// after commits some files, and returns the result of the detected tests.
func (f fixture) after(files gittest.Files, verdict state.Verdict, summary string) testrun.Result {
	f.t.Helper()
	if files != nil {
		f.repo.Commit("Edit", files)
	}
	f.prepare(workspace.Source{})
	result, log := f.test(f.Commands().Test)
	require.Equal(f.t, verdict, result.Verdict, log)
	require.Equal(f.t, summary, result.Summary(), log)
	return result
}

func needRegistries(t *testing.T) {
	if os.Getenv("OODA_TEST_REGISTRIES") != "1" || !testenv.Long() {
		t.Skip("downloads and builds: set OODA_TEST_REGISTRIES=1 and OODA_TEST_LONG=1")
	}
}

func javaTest(statement string) string {
	return `import org.junit.*; public class BoxTest { @Test public void opens() { ` + statement + ` } @Ignore @Test public void later() {} }`
}

func TestMavenInAMonorepoGivesItsCounts(t *testing.T) {
	needRegistries(t)
	need(t, "mvn")
	const (
		project = `<project><modelVersion>4.0.0</modelVersion>`
		parent  = `<groupId>shop</groupId><artifactId>all</artifactId><version>1</version>`
	)
	module := func(name string) string {
		return project + `<parent>` + parent + `</parent><artifactId>` + name + `</artifactId></project>`
	}
	f := detected(t, gittest.Files{
		"server/pom.xml": project + parent + `<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>
			<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
		"server/a/pom.xml": module("a"), "server/a/src/test/java/BoxTest.java": javaTest(""),
		"server/b/pom.xml": module("b"), "server/b/src/test/java/BoxTest.java": javaTest(""),
	})
	f.after(nil, state.Green, "2 passed, 0 failed, 2 skipped")
	result := f.after(gittest.Files{"server/a/src/test/java/BoxTest.java": javaTest(`Assert.fail("stuck");`)}, state.Red, "1 passed, 1 failed, 2 skipped")
	assert.Equal(t, []string{"BoxTest.opens"}, result.Failing())
	assert.Contains(t, result.Evidence, "stuck")
	result = f.after(gittest.Files{"server/a/src/test/java/BoxTest.java": javaTest("absent();")}, state.Red, "1 passed, 0 failed, 1 skipped, but the test command fails")
	assert.Contains(t, result.Evidence, "cannot find symbol")
}

func TestGradleGivesItsCounts(t *testing.T) {
	needRegistries(t)
	need(t, "gradle")
	f := detected(t, gittest.Files{
		"settings.gradle":                     "include 'libs:box'",
		"libs/box/build.gradle":               "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }",
		"libs/box/src/test/java/BoxTest.java": javaTest(`Assert.fail("stuck");`),
	})
	assert.Equal(t, []string{"BoxTest.opens"}, f.after(nil, state.Red, "0 passed, 1 failed, 1 skipped").Failing())
}

func TestCMakeGivesItsCounts(t *testing.T) {
	need(t, "cmake")
	need(t, "make")
	f := detected(t, gittest.Files{
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(box C)\noption(BOX_BUILD_TESTS \"\" OFF)\nif(BOX_BUILD_TESTS)\nenable_testing()\n" +
			"add_executable(box box.c)\nadd_test(opens box)\nadd_test(later box)\nset_tests_properties(later PROPERTIES DISABLED ON)\nendif()\n",
		"box.c": "int main() { return 0; }",
	})
	f.after(nil, state.Green, "1 passed, 0 failed, 1 skipped")
	assert.Empty(t, string(f.patch()))
	result := f.after(gittest.Files{"box.c": "#include <stdio.h>\nint main() { puts(\"stuck\"); return 1; }"}, state.Red, "0 passed, 1 failed, 1 skipped")
	assert.Equal(t, "FAIL opens\nstuck", result.Evidence)
	f.after(gittest.Files{"box.c": "int main() {"}, state.Red, "the build fails")
}

func TestRubyGivesItsCounts(t *testing.T) {
	testenv.NeedLong(t)
	need(t, "bundle")
	if exec.Command("ruby", "-e", `gem "rspec"; gem "minitest"; gem "rake"`).Run() != nil {
		t.Skip("needs the gems rspec, minitest and rake")
	}
	spec := func(body string) string {
		return "RSpec.describe('Box') { it('opens') { " + body + " }; xit('later') {} }"
	}
	test := func(body string) string {
		return "require 'minitest/autorun'\nclass BoxTest < Minitest::Test\ndef test_opens() " + body + " end\ndef test_later() skip end\nend"
	}
	f := detected(t, gittest.Files{
		"Gemfile": "gem 'rspec'\ngem 'minitest'\ngem 'rake'", "spec/box_spec.rb": spec(""), "test/box_test.rb": test(""),
	})
	f.after(nil, state.Green, "2 passed, 0 failed, 2 skipped")
	result := f.after(gittest.Files{
		"spec/box_spec.rb": spec(`expect("<a>").to eq "é\xff"`), "test/box_test.rb": test("flunk 'stuck'"),
		"Rakefile": "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }",
	}, state.Red, "0 passed, 2 failed, 2 skipped")
	assert.ElementsMatch(t, []string{"BoxTest.test_opens", "spec/box_spec.Box opens"}, result.Failing())
	assert.Contains(t, result.Evidence, `got: "<a>"`)
	f.after(gittest.Files{"spec/box_spec.rb": spec("exit!(0)"), "test/box_test.rb": test("")}, state.Unknown, "the tests could not be judged")
	f.after(gittest.Files{"spec/box_spec.rb": "end"}, state.Red, "1 passed, 0 failed, 1 skipped, but the test command fails")
}

func TestPHPGivesItsCounts(t *testing.T) {
	need(t, "composer")
	need(t, "phpunit")
	test := func(body string) string {
		return `<?php class BoxTest extends PHPUnit\Framework\TestCase {
			function testOpens() { ` + body + ` } function testLater() { $this->markTestSkipped(); } }`
	}
	f := detected(t, gittest.Files{
		"composer.json":     `{"repositories": [{"packagist.org": false}]}`,
		"phpunit.xml":       `<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>`,
		"tests/BoxTest.php": test("$this->assertTrue(true);"),
	})
	f.after(nil, state.Green, "1 passed, 0 failed, 1 skipped")
	byPath, log := f.test(`php "$(PATH=${PATH#*:} command -v phpunit)"`) // as vendor/bin/phpunit starts
	assert.Equal(t, "1 passed, 0 failed, 1 skipped", byPath.Summary(), log)
	result := f.after(gittest.Files{"tests/BoxTest.php": test("$this->fail('stuck');")}, state.Red, "0 passed, 1 failed, 1 skipped")
	assert.Equal(t, []string{"BoxTest.testOpens"}, result.Failing())
	f.after(gittest.Files{"tests/BoxTest.php": test("exit(0);")}, state.Unknown, "the tests could not be judged")
}
