package operator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

var errRecorded = errors.New("recorded")

// recorder is a Temporal whose Project is blank, and which keeps the first signal.
type recorder struct {
	client.Client
	payload any
}

func (*recorder) QueryWorkflow(context.Context, string, string, string, ...any) (converter.EncodedValue, error) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(state.State{})
	return client.NewValue(payloads), err
}

func (r *recorder) SignalWorkflow(_ context.Context, _, _, _ string, payload any) error {
	r.payload = payload
	return errRecorded
}

func TestAReasonCarriesNoCredentialIntoHistory(t *testing.T) {
	dir := t.TempDir()
	for path, text := range map[string]string{
		filepath.Join(dir, ".git"): "",
		store.ConfigPath(dir):      `{"llm": {"api_key": "$MODEL_KEY"}}`,
		config.SettingsPath(dir):   "[mcp_servers.tracker]\ncommand = 'tracker'\nenv = { TOKEN = '$TRACKER_TOKEN' }",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	p, err := Open(dir)
	require.NoError(t, err)
	require.NoError(t, p.Broken)

	for _, variable := range []string{"MODEL_KEY", "TEMPORAL_API_KEY", "TRACKER_TOKEN"} {
		t.Run(variable, func(t *testing.T) {
			const credential = "open sesame"
			t.Setenv(variable, credential)
			temporal := &recorder{}
			s := &Session{Project: p, Connection: &Connection{Client: temporal}}

			_, err := s.SendAnswer(t.Context(), nil, state.Answer{ID: "a1", Reason: "it prints " + credential}, false)

			require.ErrorIs(t, err, errRecorded)
			reason := temporal.payload.(state.Answer).Reason
			assert.Contains(t, reason, "it prints")
			assert.NotContains(t, reason, credential)
		})
	}
}
