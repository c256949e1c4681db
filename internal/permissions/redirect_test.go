package permissions

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
)

func TestARedirectIsBlamedBeforeAMissingRule(t *testing.T) {
	assert.Contains(t, Check(config.Permissions{}, "Bash", "uname > f").Reason, "redirects")
}
