package stack

import (
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var (
	gradleSettings = []string{"settings.gradle", "settings.gradle.kts"}
	gradleFiles    = append([]string{"build.gradle", "build.gradle.kts"}, gradleSettings...)
	jvmManifests   = append([]string{"pom.xml", "build.sbt"}, gradleFiles...)

	jvmTestFile = regexp.MustCompile(`(Tests?|Spec|IT)\.(java|kt|scala|groovy)$`)
	jvmSource   = regexp.MustCompile(`\.(java|kt|scala|groovy)$`)
	// inSourceSet matches a path below src/main, src/test or src/it, where a manifest is only data.
	inSourceSet = regexp.MustCompile(`(^|/)src/(main|test|it)(/|$)`)
)

// Maven fetches a test framework's provider only once it has compiled tests to give it, so setup
// runs the build with a filter that no test matches. A compile error is left for the tests to report.
const mavenDownload = "test '-Dtest=*#noSuchTest' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false " +
	"-Dmaven.test.failure.ignore -Dmaven.compiler.failOnError=false -Djacoco.haltOnFailure=false"

// Gradle has no task that only downloads. Plugins declare much that cannot be resolved, so only the class paths must be.
const gradleDownload = `allprojects { task("download4ooda").doLast { t -> t.project.configurations.findAll { it.canBeResolved }.each { c -> ` +
	`c.incoming.artifactView { lenient(!(c.name ==~ /(?i)(test)?(compile|runtime)Classpath/)); ` +
	`componentFilter { it instanceof ModuleComponentIdentifier } }.files.files } } }`

func jvmSuites(f folder) []Suite {
	if !f.has(jvmManifests...) || inSourceSet.MatchString(f.dir) {
		return nil
	}
	if _, found := f.above(func(up folder) bool { return up.has("pom.xml") && slices.Contains(pomOf(up).modules(up, false), f.dir) }); found {
		return nil
	}
	if _, found := f.above(func(up folder) bool { return up.has(gradleSettings...) }); found && f.has(gradleFiles...) && !f.has(gradleSettings...) {
		return nil
	}
	tests := slices.DeleteFunc(f.find(jvmSource.MatchString), func(file string) bool {
		return !jvmTestFile.MatchString(file) && !strings.Contains("/"+file, "/src/test/")
	})
	maven, gradle := jvmLauncher(f, "mvn", "mvnw", ".mvn/wrapper/maven-wrapper.properties"), jvmLauncher(f, "gradle", "gradlew", "gradle/wrapper/gradle-wrapper.jar")
	_, optional := f.above(func(up folder) bool { return up.has("pom.xml") && slices.Contains(pomOf(up).modules(up, true), f.dir) })
	var why string
	switch {
	case len(tests) == 0 && len(pomOf(f).Modules) == 0:
		return nil
	case optional:
		why = "only a Maven profile builds it"
	case !f.has("pom.xml") && !f.has(gradleFiles...):
		why = "sbt is not detected"
	case !f.installed("java"):
		why = "java is not installed"
	case f.has("pom.xml") && maven != "":
		return mavenSuites(f, maven, tests)
	case !f.has(gradleFiles...):
		why = "mvn is not installed"
	case androidPlugin.MatchString(f.read(f.find(func(name string) bool { return slices.Contains(gradleFiles, name) })...)):
		why = "it needs the Android SDK"
	case gradle == "":
		why = "gradle is not installed"
	default:
		return []Suite{gradleSuite(gradle)}
	}
	return []Suite{{NotRun: why}}
}

var androidPlugin = regexp.MustCompile(`com\.android\.|plugins\.android`)

// jvmLauncher prefers the nearest wrapper, which pins the tool's version. It returns "" if there is neither that nor the tool.
func jvmLauncher(f folder, program, wrapper, wrapperNeeds string) string {
	for up, prefix := f, "./"; ; up, prefix = up.at(".."), "../"+strings.TrimPrefix(prefix, "./") {
		if up.has(wrapper) && up.has(wrapperNeeds) {
			return prefix + wrapper
		}
		if up.dir == "." {
			break
		}
	}
	if f.installed(program) {
		return program
	}
	return ""
}

func mavenSuites(f folder, maven string, tests []string) []Suite {
	suites := []Suite{{
		Tool: "maven", Setup: maven + " -B " + mavenDownload, Test: maven + " -B --offline --fail-at-end test",
		allow: withArguments(maven+" -B --offline", maven+" --offline", maven+" -o"),
	}}
	for _, file := range tests {
		if strings.HasSuffix(strings.TrimSuffix(file, path.Ext(file)), "IT") && strings.Contains(f.read("pom.xml", path.Join(moduleOf(f, file), "pom.xml")), "failsafe") {
			s := Suite{Dir: path.Dir(file), NotRun: "mvn test leaves out Failsafe's integration tests"}
			if !slices.ContainsFunc(suites[1:], func(other Suite) bool { return contains(other.Dir, s.Dir) }) {
				suites = append(suites, s)
			}
		}
	}
	return suites
}

// moduleOf returns the nearest folder above a file that has a pom.xml.
func moduleOf(f folder, file string) string {
	for _, dir := range parents(file) {
		if f.at(dir).has("pom.xml") {
			return dir
		}
	}
	return "."
}

func gradleSuite(gradle string) Suite {
	return Suite{
		Tool: "gradle",
		Setup: "echo " + plain.ShellQuote(gradleDownload) + ` >"$HOME/download.gradle" && ` +
			gradle + ` --no-daemon -Dorg.gradle.configuration-cache=false -I "$HOME/download.gradle" download4ooda`,
		Test:  gradle + " --no-daemon --offline --continue test",
		allow: withArguments(gradle+" --no-daemon --offline", gradle+" --offline"),
	}
}

type pom struct {
	Modules  []string `xml:"modules>module"`
	Profiles []struct {
		ByDefault bool     `xml:"activation>activeByDefault"`
		Modules   []string `xml:"modules>module"`
	} `xml:"profiles>profile"`
}

func pomOf(f folder) (p pom) {
	decoder := xml.NewDecoder(strings.NewReader(f.read("pom.xml")))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	_ = decoder.Decode(&p) // Maven will name the fault
	return p
}

// modules returns the folders of the modules that a plain build has, or with profiles of any build.
func (p pom) modules(f folder, profiles bool) (dirs []string) {
	names := p.Modules
	for _, profile := range p.Profiles {
		if profiles || profile.ByDefault {
			names = append(names, profile.Modules...)
		}
	}
	for _, name := range names {
		dirs = append(dirs, path.Join(f.dir, strings.TrimSuffix(strings.TrimSpace(name), "pom.xml")))
	}
	return dirs
}
