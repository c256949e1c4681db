package units

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMoneyShowsTheDigitsThatMatter(t *testing.T) {
	for dollars, want := range map[float64]string{0: "$0.00", 0.1: "$0.10", 12.3456: "$12.35", 0.0123: "$0.0123", 0.000007: "$0.000007"} {
		assert.Equal(t, want, USD(dollars).String())
	}
}

func TestConfidenceAddsUpExactly(t *testing.T) {
	var c []Confidence
	require.NoError(t, json.Unmarshal([]byte(`[0.7, 0.1, 0.2, 0.6, 0.29]`), &c))
	assert.Equal(t, c[3], c[0]+c[1]-c[2])
	assert.Equal(t, "0.29", c[4].String())
}

func TestJSONRoundTrips(t *testing.T) {
	type pair struct {
		M Money
		C Confidence
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		in := pair{Money(random.Int64N(1 << random.IntN(49))), Confidence(random.IntN(101))}
		data, err := json.Marshal(in)
		require.NoError(t, err)
		require.NotContains(t, string(data), "e", "plain decimals only")
		var out pair
		require.NoError(t, json.Unmarshal(data, &out))
		require.Equal(t, in, out)
	}
}

func TestBadAmountsAreRefusedAndNullChangesNothing(t *testing.T) {
	m := Dollar
	for _, text := range []string{`"1"`, `true`, `1e10`, `-1e10`, `1e999`} {
		assert.Error(t, json.Unmarshal([]byte(text), &m), text)
	}
	require.NoError(t, json.Unmarshal([]byte(`null`), &m))
	assert.Equal(t, Dollar, m)
}
