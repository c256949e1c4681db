package workflows

import (
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
)

// Rules numbers the workflows' code and the engine's rules. A run is only ever
// continued under the number that it began with; under a later one, a worker
// starts the project again from its snapshot. testdata/README.md says when to raise it.
const Rules = 1

const memoRules = "rules"

// Memo returns the memo that each run starts with. Continue-as-new carries it over.
func Memo() map[string]any { return map[string]any{memoRules: Rules} } // the SDK's type

// RulesOf returns the number in a run's memo. The first release wrote none, which counts as 0.
func RulesOf(memo *commonpb.Memo) (rules int) {
	_ = converter.GetDefaultDataConverter().FromPayload(memo.GetFields()[memoRules], &rules)
	return rules
}
