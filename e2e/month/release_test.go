package month_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/git/gittest"
)

var breakingRelease = scene{name: "a breaking release", play: (*world).breakingRelease}

// breakingRelease has three packages move, of which one breaks a test. An innocent edit of the requirements brings them in.
func (w *world) breakingRelease() {
	const requirements = "money\nsums\ntax\n"
	registry := w.t.TempDir()
	publish := func(version, sums string) {
		for name, code := range map[string]string{"money": ":", "sums": sums, "tax": ":"} {
			require.NoError(w.t, os.WriteFile(filepath.Join(registry, name+"-"+version), []byte(code), 0o644))
		}
	}
	publish("1.0", e2etest.Sound)
	w.push("Take the total from a package", gittest.Files{
		".gitignore": ".venv\n", "install.sh": depstest.Installer, "requirements.txt": requirements, w.cart: ". .venv/lib/sh/site-packages/sums.sh\n",
	})
	w.repo.Set("setup_command", fmt.Sprintf("%q", "sh install.sh "+registry), "sandbox.read_paths", fmt.Sprintf("[%q]", registry))
	w.pass(2 * time.Hour)

	publish("2.0", e2etest.Broken)
	w.releases++
	calls, since := len(w.model.Requests()), w.now()
	w.push("Explain the requirements", gittest.Files{"requirements.txt": "# For the shop\n" + requirements})
	pin := w.proposedFix()
	assert.Equal(w.t, "sums 1.0 to 2.0 broke adds. No commit is at fault.", w.state().Branch.Cause)
	w.approve(pin)
	w.until("the pin has made it green", func(s *state.State) bool { return s.Incident == nil })
	w.t.Logf("%s: green again after %s", w.scene, w.now().Sub(since))
	assert.Equal(w.t, "# For the shop\nmoney\nsums<=1.0\ntax\n", w.repo.Read("requirements.txt"))
	assert.Len(w.t, w.model.Requests(), calls, "it takes no model")

	w.push("Do our own sums again", gittest.Files{w.cart: e2etest.Sound})
	w.repo.Set("setup_command", `""`)
}
