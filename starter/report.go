package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/console"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newReportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "report", Short: "Write one HTML file with what waits, charts, decisions and diffs", Args: cobra.NoArgs,
	}
	output := command.Flags().StringP("output", "o", "", "write this `FILE`, or - for standard output (default evolve/report.html in the state's folder)")
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		page, err := console.Report(ctx, p, a.commandPrefix())
		if err != nil {
			return err
		}
		return saveReport(a, p, *output, []byte(page))
	})
	return command
}

func saveReport(a *app, p *operator.Project, path string, page []byte) (err error) {
	switch path {
	case "-":
		_, err = a.out.Write(page)
		return err
	case "":
		path = p.Home.Path("evolve", "report.html")
		err = store.WriteFile(path, page)
	default:
		if path, err = filepath.Abs(path); err == nil {
			err = os.WriteFile(path, page, 0o600)
		}
	}
	if err != nil {
		return fmt.Errorf("the report cannot be written: %w; name another file with -o", err)
	}
	a.say("%s", path)
	return nil
}
