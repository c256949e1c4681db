package contracts

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConditions(t *testing.T) {
	fields := Fields{"n": Number(3), "drop": Number(-0.5), "status": {"red OR worse"}, "done": {true}, "digits": {"3"}}
	for condition, want := range map[string]bool{
		"n >= 3": true, "n >= 4": false, "n <= 3": true, "n <= 2": false, "n > 2.5": true, "n > 3": false,
		"n<4": true, "n < 3": false, "n == 3": true, "n == 2": false, "n != 2": true, "n != 3": false,
		"drop < -.25": true, "done == true": true, "done == false": false,
		"status == 'red OR worse'": true, "status != ''": true,

		"n == 3 OR n == 1 AND n == 2": true,
		"n == 1 AND n == 2 or n == 3": true,
		"n == 3 AND n == 1 OR n == 2": false,

		"absent == 0": false, "absent != 0": false, "absent > 0 OR n == 3": true,
		"digits == 3": false, "digits != 3": false, "done == 'true'": false,
		"": false, "n": false, "n == 3 OR": false, "(n == 3)": false, "n == 3x": false,
	} {
		assert.Equal(t, want, Trigger{Condition: condition}.Fires(fields), condition)
	}
}

func TestFieldsSurviveJSON(t *testing.T) {
	fields := Fields{"a": Number(1.5), "b": {"1.5"}, "c": {false}, "d": Number(math.NaN())}
	encoded, err := json.Marshal(fields)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": 1.5, "b": "1.5", "c": false, "d": null}`, string(encoded))
	var back Fields
	require.NoError(t, json.Unmarshal(encoded, &back))
	assert.Equal(t, fields, back)
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"a": [1]}`), &back), "must be a number")
}
