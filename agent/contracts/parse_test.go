package contracts

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/units"
)

const valid = `---
name: tidy
description: >
  Tidies up
ooda_phase: execute
version: 1.2.3
status: deprecated
consensus: {timeout_seconds: 5}
author: someone
run: ./tidy.sh
network: yes
timeout_seconds: 1.5
domains: [style]
safety:
  halt_check: true
  read_only: false
  branch_prefix: auto/tidy/
  cost_limit_usd: 0.07
  max_files: 3
  max_lines: 40
chain_triggers:
  - {target: /dev-cycle, condition: count > 1}
---

Brief.

---
More.
`

func TestContractIsReadHoweverItWasSaved(t *testing.T) {
	want := Contract{
		Name: "tidy", Description: "Tidies up", Deprecated: true,
		CostLimit: new(units.Money(70_000)), MaxFiles: 3, MaxLines: 40,
		Triggers: []Trigger{{"dev-cycle", "count > 1"}}, Run: "./tidy.sh", Network: true, Timeout: 1500 * time.Millisecond,
		Body: "Brief.\n\n---\nMore.", Unused: []string{"consensus", "domains", "safety.branch_prefix"},
	}
	for _, saved := range []string{
		valid, "\n" + valid, "\ufeff" + strings.ReplaceAll(valid, "\n", "\r\n"),
		"\xff\xfe" + strings.Join(strings.Split(valid, ""), "\x00") + "\x00",
	} {
		contract, err := Parse("tidy", []byte(saved))
		require.NoError(t, err)
		assert.Equal(t, want, contract)
	}
}

func TestEachFaultIsNamed(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"name: tidy", "name: other", "line 2: name: must be the folder's name"},
		{"name: tidy", "name: ../tidy", "not a path"},
		{"execute", "act", "ooda_phase: must be one of meta"},
		{"1.2.3", "1.2", "version: must have three numbers"},
		{"halt_check: true", "halt_check: false", "halt_check: must be true"},
		{"read_only: false", `read_only: "no"`, "true or false"},
		{"read_only: false", "read_only: true\n  read_only: false", "stated twice"},
		{"0.07", ".nan", "must be a number"},
		{"max_files: 3", "max_files: 0", "at least 1"},
		{"max_files", "max_file", "did you mean safety.max_files"},
		{"author: someone", "max_lines: 5", "did you mean safety.max_lines"},
		{"run:", "Run:", "did you mean run"},
		{"/dev-cycle", "rm -rf x", "chain_triggers[0].target"},
		{"count > 1", "count = 1", "expected a comparison"},
		{"count > 1", "a > 1 && b > 1", "expected AND or OR"},
		{"author: someone", "author: a: b", "line 9: front matter: is not valid YAML"},
		{"author: someone", "author: &a [*a]", "more than the limit"},
		{"author: someone", "<<: {network: no}", "write the keys out"},
		{"---\nname", "name", "must start with"},
		{valid, "---\nname: tidy\n", "no end"},
	} {
		_, err := Parse("tidy", []byte(strings.Replace(valid, c.old, c.new, 1)))
		var invalid *Error
		require.ErrorAs(t, err, &invalid, c.want)
		require.Len(t, invalid.Faults, 1, c.want)
		assert.Contains(t, invalid.Faults[0], c.want)
	}
}

func TestEveryFaultIsListed(t *testing.T) {
	_, err := Parse("tidy", []byte("---\nnetwork: 3\n---\n"))
	for _, key := range []string{"network", "name", "description", "safety.read_only"} {
		assert.ErrorContains(t, err, key+": ")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(valid))
	f.Fuzz(func(t *testing.T, data []byte) {
		contract, err := Parse("tidy", data)
		if err != nil {
			require.ErrorAs(t, err, new(*Error))
			return
		}
		require.Equal(t, "tidy", contract.Name)
	})
}
