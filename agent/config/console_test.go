package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheConsolesAddresses(t *testing.T) {
	for stated, want := range map[string]Console{
		`{}`:                    {Listen: "127.0.0.1:0"},
		`{"listen": ":8234"}`:   {Listen: "127.0.0.1:8234"},
		`{"listen": "8234"}`:    {Listen: "127.0.0.1:8234"},
		`{"listen": "[::]:80"}`: {Listen: "[::]:80"},
		`{"listen": "127.0.0.1:0", "public_url": ""}`: {Listen: "127.0.0.1:0"},
		`{"public_url": "https://Ooda.example.com/"}`: {Listen: "127.0.0.1:0", PublicURL: "https://ooda.example.com"},
	} {
		assert.Equal(t, want, mustLoad(t, `{"console": `+stated+`}`).Console, stated)
	}
	for stated, want := range map[string]string{
		`{"listen": "localhost"}`:                       "must be HOST:PORT",
		`{"listen": "http://localhost:80"}`:             "must be HOST:PORT",
		`{"listen": "localhost:99999"}`:                 "must be HOST:PORT",
		`{"public_url": "ooda.example.com"}`:            "starts with http",
		`{"public_url": "https://example.com/ooda"}`:    "an address of its own",
		`{"public_url": "https://example.com?token=x"}`: "an address of its own",
	} {
		_, _, err := Parse(Folder{}, FileName, []byte(`{"console": `+stated+`}`))
		assert.ErrorContains(t, err, want, stated)
	}
	assert.Equal(t, "https://example.com/p/a%20b%40c/change/1", Console{PublicURL: "https://example.com"}.PageURL("a b@c", "change/1"))
	assert.Empty(t, Console{}.PageURL("shop", ""))
}
