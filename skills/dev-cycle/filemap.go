package devcycle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// unopened are the folders that seldom hold what an author looks for.
var unopened = []string{"doc", "docs", "examples", "fixtures", "node_modules", "testdata", "third_party", "vendor"}

// fileMap shows a repository in at most limit bytes, a line for each folder that it opens. The
// shallow folders are opened first and the hidden ones never; the others stand as a count of files.
func fileMap(paths []string, limit int) string {
	files, entries := map[string]int{}, map[string][]string{}
	for _, name := range paths {
		for ; name != "."; name = path.Dir(name) {
			if files[name]++; files[name] == 1 {
				entries[path.Dir(name)] = append(entries[path.Dir(name)], name)
			}
		}
	}
	line := func(folder string, limit int) string {
		var folders, others []string
		for _, name := range entries[folder] {
			if entries[name] == nil {
				others = append(others, path.Base(name))
			} else {
				folders = append(folders, fmt.Sprintf("%s/ (%d)", path.Base(name), files[name]))
			}
		}
		names := slices.Concat(folders, others) // so that a crowded folder still shows the way down
		return plain.Text(folder + "/: " + plain.List(names, limit) + "\n")
	}
	if len(paths) == 0 {
		return ""
	}
	shown, size := map[string]string{}, 0
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		folder := queue[0]
		text := line(folder, limit*2/5)
		if size+len(text) > limit {
			continue
		}
		shown[folder], size = text, size+len(text)
		for _, name := range entries[folder] {
			if entries[name] != nil && !strings.HasPrefix(path.Base(name), ".") && !slices.Contains(unopened, path.Base(name)) {
				queue = append(queue, name)
			}
		}
	}
	var text strings.Builder
	for _, folder := range slices.Sorted(maps.Keys(shown)) {
		text.WriteString(shown[folder])
	}
	return text.String()
}
