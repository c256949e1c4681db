package stack

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var phpTestFile = regexp.MustCompile(`Test\.php$`)

func phpSuites(f folder) []Suite {
	var composer struct {
		Require    map[string]string `json:"require"`
		RequireDev map[string]string `json:"require-dev"`
	}
	_ = json.Unmarshal([]byte(f.read("composer.json")), &composer) // Composer will name the fault
	requires := func(name string) bool { return composer.Require[name]+composer.RequireDev[name] != "" }
	tests := f.find(phpTestFile.MatchString, "composer.json")
	configured := f.has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
	if !f.has("composer.json") || len(tests) == 0 {
		return nil
	}
	var runner string
	switch {
	case !f.installed("composer"):
		return []Suite{{NotRun: "composer is not installed"}}
	case requires("pestphp/pest"):
		runner = "vendor/bin/pest"
	case requires("phpunit/phpunit") || strings.Contains(f.read("composer.lock"), `"name": "phpunit/phpunit"`):
		runner = "vendor/bin/phpunit"
	case configured && f.installed("phpunit"):
		runner = "phpunit"
	default:
		return []Suite{{NotRun: "its composer.json requires neither PHPUnit nor Pest"}}
	}
	s := Suite{Setup: "composer install --no-interaction --no-progress", Test: runner, allow: withArguments(runner)}
	if !configured {
		for _, dir := range []string{"tests", "test", "src"} {
			if slices.ContainsFunc(tests, func(file string) bool { return contains(dir, file) }) {
				s.Test += " " + dir
				return []Suite{s}
			}
		}
		s.skip("it has no phpunit.xml to say where its tests are")
	}
	return []Suite{s}
}
