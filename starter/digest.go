package starter

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/starter/internal/operator"
)

const week = 7 * 24 * time.Hour

// period is the value of --since.
type period time.Duration

func (p *period) Type() string { return "TIME" }

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return strconv.FormatFloat(time.Duration(*p).Hours()/24, 'g', -1, 64) + "d"
}

// Set takes what time.ParseDuration does, and days and weeks.
func (p *period) Set(text string) error {
	length, err := time.ParseDuration(text)
	for unit, size := range map[string]time.Duration{"d": 24 * time.Hour, "w": week} {
		if number, ok := strings.CutSuffix(text, unit); ok {
			var count float64
			count, err = strconv.ParseFloat(number, 64)
			length = time.Duration(min(count, 10_000) * float64(size))
		}
	}
	if err != nil || length <= 0 {
		return errors.New("give a length of time, such as 12h, 7d or 4w")
	}
	*p = period(length)
	return nil
}

func (p *period) start() time.Time { return time.Now().Add(-time.Duration(*p)) }

type digestResult struct {
	Project string `json:"project"`
	digest.Digest
	ForYou []string `json:"for_you"`
}

func newDigestCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "digest", Short: "Sum up how long main was red, what was done, what it cost and what waits", Args: cobra.NoArgs}
	a.jsonFlag(command)
	since := period(week)
	command.Flags().Var(&since, "since", "how far back to look")
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		status, _, err := p.Status(ctx)
		if err != nil {
			return err
		}
		summary, err := p.Home.Digest(status.Main, status.Incident, since.start(), time.Now())
		if err != nil {
			return err
		}
		return printResult(a, digestResult{status.Project, summary, status.ForYou}, printDigest)
	})
	return command
}

func printDigest(a *app, d digestResult) {
	out := a.printer()
	out.heading("%s · since %s", d.Project, clock(d.Since))
	out.verdict(d.Main)
	out.row("Red", normal, "%s", d.Red())
	out.rows("Red", faint, d.Why())
	out.row("Done", normal, "%s", d.Done())
	for _, c := range d.Changes {
		out.row("Done", faint, "%s %s: %s", c.ID, c.Status, c.Title)
	}
	out.updates(d.Updates)
	out.row("Cost", normal, "%s", d.Spent)
	out.waiting(a, d.ForYou)
}
