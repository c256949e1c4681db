package git

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSubmodulesStayOnTheForgesHost(t *testing.T) {
	for raw, want := range map[string]string{
		"../lib.git":                        "https://forge.example/o/lib.git",
		"git@forge.example:p/lib.git":       "https://forge.example/p/lib.git",
		"http://u:p@forge.example:81/p/lib": "https://forge.example/p/lib",
		"https://other.example/p/lib":       "",
		"https://forge.example@other.test/": "",
		"/home/someone/lib":                 "",
		"ext::command":                      "",
		"":                                  "",
	} {
		require.Equal(t, want, sameHostURL("https://forge.example/o/app.git", raw), raw)
	}
}
