// Package console_test uses the console of the real binary, in Chromium and over plain HTTP.
package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
)

const (
	markup   = `<img src=x onerror="document.title='ran'">`
	feedback = "Say in a comment that amounts are in cents."
	comment  = "# Both amounts are in cents."
)

// scene is a shop whose tests one of its commits has broken, and whose fix waits for a person.
type scene struct{ *e2etest.Project }

func newScene(t *testing.T) *scene {
	s := newShop(t)
	s.Up()
	return s
}

// newShop is a scene that nothing runs yet.
func newShop(t *testing.T) *scene {
	if e2etest.HostConfinement().Strength == sandbox.None {
		t.Skip("no sandbox holds on this host, so a model's code is refused")
	}
	const rest = "\n# Orders of 5000 or more ship free.\nshipping() {\n  if [ \"$1\" -ge 5000 ]; then echo 0; else echo 495; fi\n}\n"
	s := &scene{Project: e2etest.New(t, e2etest.Shop(e2etest.Sound+rest))}
	for n, subject := range []string{"Add the price list", "Describe shipping", "Tidy the cart", "Add tea", "Add coffee", "Mend a typo"} {
		files := gittest.Files{"README.md": fmt.Sprintln("# Shop", n)}
		if subject == "Tidy the cart" {
			files["cart.sh"] = e2etest.Broken + rest
		}
		s.Commit(subject, files)
	}
	s.Autonomous(llmtest.Func(t, author))
	s.Set("safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "600", "safety.enable_auto_merge", "false", "saturation.auto_halt", "false")
	return s
}

// author mends the shop, heeds feedback, and does a task.
func author(r llmtest.Request) llmtest.Reply {
	mended := llmtest.Use("Finish", map[string]string{
		"subject": "Add the cart's amounts again",
		"body":    "\"Tidy the cart\" turned the + in total() into a -, so every cart with a second item came out too cheap. The test \"zero\" could not see it, since 4 - 0 is 4 too.",
	})
	script := []llmtest.Reply{
		llmtest.Say("The test of the sum fails, so I will read the cart.").And("FileRead", map[string]string{"file_path": "cart.sh"}), e2etest.Fix(), mended,
		llmtest.Use("FileEdit", map[string]string{"file_path": "cart.sh", "old_string": "total()", "new_string": comment + "\ntotal()"}), mended,
	}
	if strings.Contains(r.Task(), "banner") {
		script = []llmtest.Reply{e2etest.WriteFile("banner.html", markup+"\n"), llmtest.Use("Finish", map[string]string{"subject": "Add " + markup, "body": markup})}
	}
	return script[min(r.Turn, len(script))-1]
}

// asking waits until the nth change asks for its merge, after so many revisions.
func (s *scene) asking(n, revisions int) state.TrackedChange {
	return s.Await("a change asks", func(now *state.State) bool {
		return len(now.Changes) > n && now.Changes[n].Asking() && now.Changes[n].Idle() && now.Changes[n].Revised == revisions
	}).Changes[n]
}

func (s *scene) ended(n int) state.TrackedChange {
	return s.Await("a change has ended", func(now *state.State) bool { return len(now.Changes) > n && !now.Changes[n].Open() }).Changes[n]
}

func (s *scene) link(name string) string { return strings.TrimSpace(s.Ooda("console", "--name", name)) }
