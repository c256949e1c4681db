package updatedeps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/deps"
)

// listedAlong bounds the list of what updates bring along, all of which the lockfile's diff shows.
const listedAlong = 15

func title(updates []deps.Update) string {
	switch u := updates[0]; {
	case len(updates) > 1 && len(u.Fixes) > 0:
		return fmt.Sprintf("Update %d vulnerable dependencies", len(updates))
	case len(updates) > 1:
		return fmt.Sprintf("Update %d dependencies", len(updates))
	case len(u.Fixes) > 0:
		return fmt.Sprintf("Update %s to %s, for %s", u.Name, u.To.Version, u.Fixes[0])
	default:
		return fmt.Sprintf("Update %s to %s", u.Name, u.To.Version)
	}
}

// listing has a line for each package that has moved: those that were asked for, and then what they brought along.
func listing(moved, asked []deps.Update, now time.Time) string {
	var own, along []string
	for _, u := range moved {
		if slices.ContainsFunc(asked, func(a deps.Update) bool { return a.Package == u.Package }) {
			own = append(own, "- "+describe(u, now))
		} else {
			along = append(along, "- "+describe(u, now))
		}
	}
	if more := len(along) - listedAlong; more > 0 {
		along = append(along[:listedAlong], fmt.Sprintf("- and %d more", more))
	}
	if len(along) > 0 {
		own = append(own, "\nBrought along:")
	}
	return strings.Join(slices.Concat(own, along), "\n")
}

func describe(u deps.Update, now time.Time) string {
	line := fmt.Sprintf("%s %s → %s", u.Name, cmp.Or(u.Version, "none"), strings.TrimSpace(u.To.Name+" "+u.To.Version))
	if u.Dir != "." {
		line += " in " + u.Dir
	}
	if u.To.At.IsZero() {
		line += ", undated"
	} else {
		line += ", " + plain.Count(max(int(now.Sub(u.To.At).Hours()/24), 0), "day") + " old"
	}
	if len(u.Fixes) > 0 {
		line += ", fixes " + plain.List(u.Fixes, namesBytes)
	}
	return line
}
