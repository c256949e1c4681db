package starter

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the release build. Any other build takes it from the module.
var version string

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(version, info.Main.Version)
	}
	return b
}

func newVersionCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	a.jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		return printResult(a, thisBuild(), func(a *app, b build) { a.say("ooda %s, %s, %s", b.Version, b.Go, b.Platform) })
	}
	return command
}
