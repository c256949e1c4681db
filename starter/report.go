package starter

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/report"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
)

// reportedCycles is ten days at the default interval.
const reportedCycles = 500

// reportedTime is how far back the report's opening looks.
const reportedTime = 30 * 24 * time.Hour

func newReportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "report", Short: "Write one HTML file with what waits, charts, decisions and diffs", Args: cobra.NoArgs,
	}
	output := command.Flags().StringP("output", "o", "", "write this `FILE`, or - for standard output (default evolve/report.html in the state's folder)")
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		page, err := renderReport(ctx, a, p)
		if err != nil {
			return err
		}
		return saveReport(a, p, *output, page)
	})
	return command
}

func renderReport(ctx context.Context, a *app, p *operator.Project) ([]byte, error) {
	status, current, err := p.Status(ctx)
	if err != nil {
		return nil, err
	}
	decisions, err := p.Home.Decisions(reportedCycles)
	if err != nil {
		return nil, err
	}
	summary, err := p.Home.Digest(status.Main, status.Incident, time.Now().Add(-reportedTime), time.Now())
	if err != nil {
		return nil, err
	}
	redact := p.Vault().Redact
	in := report.Input{
		Status: status, Digest: summary, Needs: engine.Needs(current, time.Now()), Level: operator.LevelName(current.Policy.Level), Command: a.commandPrefix(), Obstacles: map[string]string{},
		Threshold: current.Policy.Threshold, Decisions: decisions, Changes: report.Changes(p.Home, current, redact), Now: time.Now(),
	}
	for _, action := range current.Actions {
		in.Obstacles[action.ID] = engine.WhyBlocked(current, action)
	}
	var page bytes.Buffer
	err = report.Write(&page, in)
	return []byte(redact(page.String())), err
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
