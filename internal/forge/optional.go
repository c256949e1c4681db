package forge

import "context"

// What only some forges can do. A caller asserts the one that it needs.

// Prober can prove, without writing, that it can be read and, unless it is a PushProber, pushed to. Its error says what to mend.
type Prober interface {
	Probe(ctx context.Context) error
}

// Tracker has issues.
type Tracker interface {
	// Issues lists the open issues, without pull requests.
	Issues(ctx context.Context) ([]Issue, error)
}

// CI has the results of checks.
type CI interface {
	// Checks sums up CI on one commit.
	Checks(ctx context.Context, commit string) (Checks, error)
	// FailureLog returns the bounded ends of the logs of the jobs that failed on a commit.
	FailureLog(ctx context.Context, commit string) (string, error)
}

// Drafts has proposals that are drafts, which CI may pass over.
type Drafts interface {
	// MarkReady ends a proposal's being a draft. For any other it writes nothing.
	MarkReady(ctx context.Context, p Proposal) error
}

// MergeQueue can be left to merge by itself, which Merge reports as Queued.
type MergeQueue interface {
	// Withdraw takes a proposal back from the forge's auto-merge or merge queue,
	// and leaves it open. With neither pending it writes nothing.
	Withdraw(ctx context.Context, p Proposal) error
}

// Deployer runs workflows on request.
type Deployer interface {
	// FindRun returns the newest run that a dispatch of d made; its ID is 0 if there is none.
	FindRun(ctx context.Context, d Deploy) (Run, error)
	// Dispatch starts a deploy unless FindRun finds one. The ID is 0 if the forge does not tell it.
	Dispatch(ctx context.Context, d Deploy) (Run, error)
	// Run reads a deploy's run.
	Run(ctx context.Context, id int64) (Run, error)
}

// CommitRulesReader has branches that make demands of each commit.
type CommitRulesReader interface {
	// CommitRules fails with a fault.Final if no commit of ours could meet them.
	CommitRules(ctx context.Context) (CommitRules, error)
}

// CommitRules is what the default branch demands of each commit.
type CommitRules struct{ Signed, SignedOff bool }

// PushProber serves for watching with no right to push. It can prove that right apart, without writing.
type PushProber interface {
	TryPush(ctx context.Context) error
}

// DriftReporter is a copy of a repository that lives elsewhere.
type DriftReporter interface {
	// Drift says in a sentence how the default branch is known to differ from the original's, or is "".
	Drift(ctx context.Context) (string, error)
}
