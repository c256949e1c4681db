package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/stretchr/testify/require"
)

// FailJob takes the repository's next Actions job as a runner would, and fails it with a line of log. It runs nothing.
func (r *Repo) FailJob(line string) {
	r.t.Helper()
	var registration struct{ Token string }
	owner := http.Header{"Authorization": {"Bearer " + r.Token(Owner)}}
	r.post("/api/v1/repos/"+r.FullName()+"/actions/runners/registration-token", owner, "", &registration)

	const service = "/api/actions/runner.v1.RunnerService/"
	var registered struct{ Runner struct{ UUID, Token string } }
	r.post(service+"Register", http.Header{}, fmt.Sprintf(`{"name": "test", "token": %q, "labels": ["test"]}`, registration.Token), &registered)
	runner := http.Header{"X-Runner-Uuid": {registered.Runner.UUID}, "X-Runner-Token": {registered.Runner.Token}}
	var fetched struct{ Task struct{ ID string } }
	r.eventually("there is a job", func() bool {
		r.post(service+"FetchTask", runner, "{}", &fetched)
		return fetched.Task.ID != ""
	})
	const now = "2026-01-02T03:04:05Z"
	r.post(service+"UpdateLog", runner, fmt.Sprintf(`{"taskId": %q, "rows": [{"time": %q, "content": %q}], "noMore": true}`, fetched.Task.ID, now, line), new(any))
	r.post(service+"UpdateTask", runner, fmt.Sprintf(`{"state": {"id": %q, "result": "RESULT_FAILURE", "stoppedAt": %q}}`, fetched.Task.ID, now), new(any))
}

func (r *Repo) post(path string, header http.Header, body string, reply any) {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL+path, bytes.NewBufferString(body))
	require.NoError(r.t, err)
	req.Header = header.Clone()
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(r.t, err)
	defer func() { _ = resp.Body.Close() }()
	require.Equal(r.t, http.StatusOK, resp.StatusCode, path)
	require.NoError(r.t, json.NewDecoder(resp.Body).Decode(reply))
}
