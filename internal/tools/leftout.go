package tools

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/permissions"
)

// ByProducts returns the files that a call has changed as a side effect: what a test run
// wrote, and binaries that it built. Where another program ran beside the tests, either may have written
// a file, and it stays. tests are the project's own test commands.
func (r Runner) ByProducts(call llm.Call, tests []string, changed []diff.File) (names []string) {
	args, err := decode(call)
	if err != nil || call.Name != bash || args.Keep {
		return nil
	}
	var own [][]string
	for _, command := range tests {
		own = append(own, permissions.EffectsOf(command).Programs...)
	}
	effects := permissions.EffectsOf(args.Command)
	programs := effects.Programs
	onlyTests := len(programs) > 0 && !slices.ContainsFunc(programs, func(words []string) bool { return !runsTests(words, own) })
	named, removed := r.inCheckout(effects.Paths, true), r.inCheckout(effects.Removed, true)
	if onlyTests { // a saved log is what the tests wrote too
		named = plain.Without(named, r.inCheckout(effects.Outputs, true))
	}
	for _, f := range changed {
		covers := func(name string) bool { return name == "." || strings.HasPrefix(f.Path+"/", name+"/") }
		meant := slices.ContainsFunc(named, covers) || f.Status == diff.Deleted && slices.ContainsFunc(removed, covers)
		if !meant && (onlyTests || f.Binary && f.Status == diff.Added && len(programs) > 0) {
			names = append(names, f.Names()...)
		}
	}
	return names
}

// Named returns the paths in the checkout that a call says that it writes, after links.
func (r Runner) Named(call llm.Call) []string {
	switch args, err := decode(call); {
	case err != nil:
	case call.Name == bash:
		return r.inCheckout(permissions.EffectsOf(args.Command).Paths, true)
	case Edits(call.Name):
		return r.inCheckout([]string{args.FilePath}, false)
	}
	return nil
}

// inCheckout resolves names. withLinks keeps a link beside its target, since rm, mv and ln work on the link itself.
func (r Runner) inCheckout(names []string, withLinks bool) (inside []string) {
	for _, name := range names {
		resolved, err := r.follow(r.relative(name))
		if err == nil && filepath.IsLocal(resolved) {
			inside = append(inside, resolved)
		}
		if withLinks && resolved != r.relative(name) {
			inside = append(inside, r.relative(name))
		}
	}
	return inside
}

// testCommand matches the start of a command that runs tests, whose program has lost its folder.
var testCommand = regexp.MustCompile(`^((uv|poetry|pipenv|pdm|hatch) run |(npx|bunx|(bundle|pnpm|npm|yarn) exec) |(python[\d.]*|coverage run)( -[A-Za-z]+)*? -m |-\S+ )*(` +
	`pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|ctest|bats|gotestsum|go vet|cargo nextest|node( -\S+)* --test|` +
	`(go|cargo|dotnet|mix|swift|deno|bun|rake|mvnw?|gradlew?|g?make|just|npm|pnpm|yarn)( -\S+| run)* (tests?|check)([:_-]\S*)?|` +
	`((python[\d.]*|node|ruby|(ba)?sh)( -\S+)* )?(\S*/)?(test_\w+|\S+[._]test|(run[_-]?)?tests?)\.(py|sh|rb|[cm]?js)` +
	`)( |$)`)

func runsTests(words []string, own [][]string) bool {
	if len(words) == 0 {
		return false
	}
	// A bare make or npm does other things too, once it has arguments.
	isOwn := func(test []string) bool {
		return slices.Equal(words, test) || len(test) > 1 && len(words) > len(test) && slices.Equal(words[:len(test)], test)
	}
	return slices.ContainsFunc(own, isOwn) || testCommand.MatchString(strings.Join(append([]string{path.Base(words[0])}, words[1:]...), " "))
}
