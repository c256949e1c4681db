package fleet_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/store"
)

func TestAWorkerNeverJoinsAnotherProjectsServer(t *testing.T) {
	t.Parallel()
	host, guest := shop(t, "host", nil), shop(t, "guest", nil)
	host.Up()
	address := "TEMPORAL_ADDRESS=" + host.Status().Temporal.Address
	refused := func(result e2etest.Result) {
		t.Helper()
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.All(), "run `ooda server`")
	}
	refused(host.Try("worker", guest.Dir))
	refused(host.Try("worker", host.Dir, guest.Dir))
	guest.Env = append(guest.Env, address)
	for _, args := range [][]string{{"worker", "."}, {"run"}, {"doctor"}} {
		refused(guest.Try(args...))
	}
	assert.NoFileExists(t, store.HomeOf(guest.Dir).Path("server.cluster.json"))

	host.Env = append(host.Env, address)
	assert.Contains(t, host.Ooda("task", "Its own commands are served"), "queued")
	all := statusAll(t, guest)
	assert.Len(t, all, 1)
	assert.Contains(t, all, "host")
}

func TestAnotherUserApprovesOnlyOnceAllowed(t *testing.T) {
	t.Parallel()
	asOther := func(args ...string) (string, error) {
		command := exec.Command("curl", slices.Concat([]string{"-q", "-sS", "--noproxy", "*"}, args)...)
		command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
		output, err := command.CombinedOutput()
		return string(output), err
	}
	if _, err := asOther("--version"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs Linux, curl, and root to act as a second user")
	}
	p := waitingShop(t, "guarded")
	up := p.Up()
	status := p.Status()
	id := base64.StdEncoding.EncodeToString([]byte(strconv.Quote(status.Approvals[0].ID)))
	approve := func(ui string) string {
		output, err := asOther("-w", "%{http_code}", "-H", "Content-Type: application/json", "-d", `{"input": {"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "`+id+`"}]}}`,
			ui+"/api/v1/namespaces/default/workflows/ooda%2Fguarded/signal/approve")
		require.NoError(t, err, output)
		return output
	}
	assert.Regexp(t, `(?s)server\.allow_users.*403$`, approve(status.Temporal.UI))
	assert.Equal(t, status.Approvals, p.Status().Approvals)

	p.Set("server.allow_users", `["4242"]`)
	e2etest.Eventually(t, "the edit lets the user in", func() bool { return strings.HasSuffix(approve(status.Temporal.UI), "200") })
	p.Await("it is merged", func(s *state.State) bool { return s.Totals.Merged == 1 })
	up.Stop()

	server := serve(t, p, "server", "--port", "0", "--ui-port", "0", "--allow-user", "root", "--allow-user", "4242")
	page, err := asOther("-f", server.serving.UI)
	assert.NoError(t, err, page)
}

func TestAnUnknownUserIsNamed(t *testing.T) {
	t.Parallel()
	p := shop(t, "misspelt", nil)
	result := p.Try("server", "--port", "0", "--ui-port", "0", "--allow-user", "no-such-user")
	assert.Equal(t, 2, result.Code)
	assert.Contains(t, result.Stderr, `--allow-user: this machine has no user "no-such-user"`)
	p.Set("server.allow_users", `["no-such-user"]`)
	for _, command := range []string{"run", "doctor"} {
		result := p.Try(command)
		assert.NotZero(t, result.Code)
		assert.Contains(t, result.All(), `no user "no-such-user"`)
	}
}

func TestADamagedDatabaseIsNamedAndItsRemedyWorks(t *testing.T) {
	t.Parallel()
	p := waitingShop(t, "damaged")
	before := p.Status()
	p.Ooda("doctor") // which also empties the write-ahead log into the file
	file := store.HomeOf(p.Dir).Path("temporal.db")
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	clear(data[4096 : 2*4096])
	require.NoError(t, os.WriteFile(file, data, 0o600))
	for _, command := range []string{"run", "doctor"} {
		result := p.Try(command)
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.All(), "temporal.db is damaged")
	}
	require.NoError(t, os.Rename(file, file+".damaged"))
	p.Ooda("approve", before.Approvals[0].ID)
	assert.Equal(t, "Be brief.\n", p.Read("AGENTS.md"))
}
