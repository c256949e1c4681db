package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARemotesNameIsItsRepositorys(t *testing.T) {
	for _, address := range []string{"https://Example.com/acme/shop", "git@example.com:acme/shop.git", "ssh://me@example.com/acme/shop.git/"} {
		assert.Equal(t, "example.com/acme/shop", Remote{URL: address, PushURL: "git@example.com:acme/shop"}.Name())
	}
	assert.Equal(t, "example.com/acme/shop, pushed to example.com:8443/me/shop",
		Remote{URL: "https://example.com/acme/shop", PushURL: "https://example.com:8443/me/shop"}.Name())

	folder := Remote{URL: "/srv/acme/shop.git"}.Name()
	assert.NotContains(t, folder, "/srv")
	assert.Equal(t, folder, Remote{URL: "file:///srv/acme/shop.git/"}.Name())
	assert.NotEqual(t, folder, Remote{URL: "/srv/other/shop.git"}.Name())
}
