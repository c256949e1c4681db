package hosted

import "github.com/ooda/ooda/internal/forge"

// Pull is how a pull request stands.
type Pull struct {
	Open, Merged bool
	Head         string // a commit
	Base         string // the branch that it aims at

	// These mean nothing until it is merged.
	MergeCommit, MergedBy string
}

// Status has all that the pull request itself tells. One that was merged into another branch than base counts as closed.
func (pr Pull) Status(base forge.Branch) forge.ProposalStatus {
	s := forge.ProposalStatus{State: forge.Closed, Head: pr.Head, BaseHead: base.Head}
	switch {
	case pr.Merged && pr.Base != base.Name:
		s.MergedInto = pr.Base
	case pr.Merged:
		s.State, s.MergeCommit, s.By = forge.Merged, pr.MergeCommit, pr.MergedBy
	case pr.Open:
		s.State = forge.Open
	}
	return s
}

// Settled reports what has become of a head, if it is no longer up for merging into base.
func (pr Pull) Settled(head string, base forge.Branch) (forge.MergeResult, bool) {
	switch state := pr.Status(base).State; {
	case pr.Head != head:
		return forge.Moved.Because("The pull request has another head."), true
	case state == forge.Merged:
		return forge.MergeResult{Outcome: forge.Landed, Commit: pr.MergeCommit}, true
	case state == forge.Closed:
		return forge.Moved.Because("The pull request was closed."), true
	}
	return forge.MergeResult{}, false
}

// Untested refuses a merge that would land anywhere but on onto, the commit of base that it was tested on.
func (pr Pull) Untested(base forge.Branch, onto string) (forge.MergeResult, bool) {
	switch {
	case pr.Base != base.Name:
		return forge.Refused.Because("The pull request now aims at another branch than " + base.Name + "."), true
	case base.Head != onto:
		return forge.Moved.Because(base.Name + " has moved since the change was tested."), true
	}
	return forge.MergeResult{}, false
}

// Adopt picks one of a branch's pull requests, which come newest first: an open one for choice, or nil. A reader
// may open one from our branch and would then own its text, so one that is not trusted is closed instead.
func Adopt[P any](pulls []*P, view func(*P) Pull, trusted func(*P) (bool, error), closePull func(*P) error) (ended *P, err error) {
	for _, pr := range pulls {
		ours, err := trusted(pr)
		switch open := view(pr).Open; {
		case err != nil:
		case ours && open:
			return pr, nil
		case ours && ended == nil:
			ended = pr
		case open:
			err = closePull(pr)
		}
		if err != nil {
			return nil, err
		}
	}
	return ended, nil
}
