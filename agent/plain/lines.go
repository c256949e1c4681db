package plain

import "slices"

// Without returns a copy of some lines, less the unwanted.
func Without(lines, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(unwanted, line) })
}
