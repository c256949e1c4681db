package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func TestAReservationIsNotShownAsSpent(t *testing.T) {
	status := state.Status{SpentToday: units.USD(2.5), Reserved: units.USD(2), DailyLimit: units.USD(10)}
	assert.Equal(t, "$0.50 of $10.00 today; $2.00 more is reserved", SpendLine(status))
}
