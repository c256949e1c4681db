package contracts

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Fires reports whether the condition holds for a report's fields. A comparison
// is false when its field is unknown or of another type, whatever the operator,
// and so is a condition that does not parse.
func (t Trigger) Fires(fields Fields) bool {
	alternatives, err := parseCondition(t.Condition)
	return err == nil && slices.ContainsFunc(alternatives, func(all []comparison) bool {
		return !slices.ContainsFunc(all, func(c comparison) bool { return !c.holds(fields) })
	})
}

type comparison struct {
	field, operator string
	literal         Value
}

func (c comparison) holds(fields Fields) bool {
	value, literal := fields[c.field].scalar, c.literal.scalar
	if reflect.TypeOf(value) != reflect.TypeOf(literal) {
		return false
	}
	order := cmp.Compare(fmt.Sprint(value), fmt.Sprint(literal))
	if number, ok := value.(float64); ok {
		order = cmp.Compare(number, literal.(float64))
	}
	switch c.operator {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	case ">=":
		return order >= 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	default:
		return order < 0
	}
}

var (
	comparisonPattern = regexp.MustCompile(
		`^\s*([\pL_][\pL\pN_.-]*)\s*(>=|<=|==|!=|>|<)\s*('[^']*'|-?\d*\.?\d+\b|(?i:true|false)\b)\s*`)
	joinerPattern = regexp.MustCompile(`^(?i:AND|OR)\b`)
)

// parseCondition returns the alternatives that OR separates, each a list of
// comparisons that AND joins. The language has no brackets, so that is all of it.
func parseCondition(condition string) ([][]comparison, error) {
	var alternatives [][]comparison
	var all []comparison
	for rest := condition; ; {
		match := comparisonPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("expected a comparison such as count >= 1 or status == 'red' at %.40q", strings.TrimSpace(rest))
		}
		value := literal(match[3])
		if value.scalar == nil {
			return nil, fmt.Errorf("the number %.20s is too large", match[3])
		}
		all = append(all, comparison{field: match[1], operator: match[2], literal: value})
		if rest = rest[len(match[0]):]; rest == "" {
			return append(alternatives, all), nil
		}
		joiner := joinerPattern.FindString(rest)
		if joiner == "" {
			return nil, fmt.Errorf("expected AND or OR at %.40q", rest)
		}
		if strings.EqualFold(joiner, "OR") {
			alternatives, all = append(alternatives, all), nil
		}
		rest = rest[len(joiner):]
	}
}

func literal(token string) Value {
	if token[0] == '\'' {
		return Value{token[1 : len(token)-1]}
	}
	if word := strings.ToLower(token); word == "true" || word == "false" {
		return Value{word == "true"}
	}
	n, _ := strconv.ParseFloat(token, 64) // out of range gives an infinity, and so null
	return Number(n)
}
