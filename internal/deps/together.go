package deps

import (
	"path"
	"slices"
	"strings"
)

// Together sorts the major updates among some packages into sets that must move at once. Most sets have one.
func Together(newer []Newer) (sets [][]Update) {
	left := slices.DeleteFunc(slices.Clone(newer), func(n Newer) bool { return n.Major.Version == "" })
	for len(left) > 0 {
		var set []Update
		members := []Newer{left[0]}
		for left = left[1:]; len(members) > 0; members = members[1:] {
			n := members[0]
			set = append(set, Update{Package: n.Package, To: n.Major})
			left = slices.DeleteFunc(left, func(other Newer) bool {
				tied := n.Ecosystem == other.Ecosystem && n.Dir == other.Dir && (n.releasedWith(other) || n.needsPeer(other) || other.needsPeer(n))
				if tied {
					members = append(members, other)
				}
				return tied
			})
		}
		sets = append(sets, set)
	}
	return sets
}

// releasedWith reports whether two packages are parts of one project, which gives them the same versions.
func (n Newer) releasedWith(other Newer) bool {
	return n.Major.Version == other.Major.Version && sameSeries(n.Version, other.Version) && n.namePrefix() == other.namePrefix()
}

// namePrefix is what the names of one project's packages share, as "k8s.io", "@babel" or "prost".
func (p Package) namePrefix() string {
	if strings.Contains(p.Name, "/") && !strings.HasPrefix(p.Name, "@types/") { // whose packages are unrelated
		return path.Dir(p.Name)
	}
	prefix, _, _ := strings.Cut(strings.ReplaceAll(p.Name, "_", "-"), "-")
	return prefix
}

// needsPeer reports whether a package's ranges for a peer allow both majors together, but not one of them alone.
func (n Newer) needsPeer(peer Newer) bool {
	before, after := n.Peers.Locked[peer.Name], n.Peers.Latest[peer.Name]
	return admits(NPM, after, peer.Major.Version) && (!admits(NPM, before, peer.Major.Version) || !admits(NPM, after, peer.Version))
}
