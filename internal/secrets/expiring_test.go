package secrets

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAMonthOfTokensLeavesOnlyTheLastFew(t *testing.T) {
	const hours = 30 * 24
	token := func(hour int) string { return fmt.Sprintf("token-of-hour-%03d", hour) }
	vault, start := New(os.Getenv), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for hour := range hours + 1 {
		now := start.Add(time.Duration(hour) * time.Hour)
		vault.HoldExpiring("app", Expiring{token(hour), now.Add(time.Hour)}, now)
	}
	require.Len(t, vault.expiring, 3)
	require.False(t, vault.HoldsAnyOf(token(0)))
	require.Equal(t, Mask+" "+Mask, vault.RedactHeld(token(hours-1)+" "+token(hours)))

	vault.Retire("app", token(hours-1))
	require.Equal(t, token(hours), vault.Current("app").Value)
	vault.Retire("app", token(hours))
	require.Zero(t, vault.Current("app"))
	require.True(t, vault.HoldsAnyOf(token(hours)))
}
