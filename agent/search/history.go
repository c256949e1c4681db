package search

// MaxCommits is how far back along the default branch a search goes.
const MaxCommits = 1024

// firstParents returns a commit and its first parents, newest first, up to and including the first for which stop holds.
func (in *Input) firstParents(commit string, stop func(string) bool) []string {
	line := []string{commit}
	for len(line) <= MaxCommits && !stop(commit) && len(in.Parents[commit]) > 0 {
		commit = in.Parents[commit][0]
		line = append(line, commit)
	}
	return line
}

func (in *Input) mainline() []string {
	return in.firstParents(in.Head, func(string) bool { return false })
}

// branchOf returns the commits that a merge brought in, newest first, and last the one that they build on.
func (in *Input) branchOf(merge string) []string {
	parents := in.Parents[merge]
	if len(parents) != 2 {
		return nil
	}
	before := map[string]bool{}
	for queue := []string{parents[0]}; len(queue) > 0; queue = queue[1:] {
		if !before[queue[0]] {
			before[queue[0]] = true
			queue = append(queue, in.Parents[queue[0]]...)
		}
	}
	return in.firstParents(parents[1], func(commit string) bool { return before[commit] })
}
