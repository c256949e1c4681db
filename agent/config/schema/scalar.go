package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

func (b *binder) scalar(node Node, target reflect.Value, tag reflect.StructTag) error {
	switch target.Kind() {
	case reflect.Bool:
		if node.Kind != Bool {
			return errors.New("must be true or false, without quotes")
		}
		target.SetBool(node.Bool)
		return nil
	case reflect.String:
		text, err := b.text(node, tag)
		if err == nil {
			target.SetString(text)
		}
		return err
	default:
		return setNumber(node, target, tag)
	}
}

func (b *binder) text(node Node, tag reflect.StructTag) (string, error) {
	if list := tag.Get("oneof"); list != "" {
		words := strings.Split(list, ",")
		for _, word := range words {
			if strings.EqualFold(word, strings.TrimSpace(node.Text)) {
				return word, nil
			}
		}
		return "", errors.New("must be one of " + strings.Join(words, ", "))
	}
	format := tag.Get("is")
	if format == "scalar" && (node.Kind == Number || node.Kind == Bool) {
		return node.Text, nil
	}
	if node.Kind != Text {
		return "", errors.New("must be text, in quotes")
	}
	if strings.ContainsRune(node.Text, 0) {
		return "", errors.New("must not hold a NUL character")
	}
	return b.format(format, node.Text)
}

func (b *binder) format(name, text string) (string, error) {
	if name == "" || name == "scalar" {
		return text, nil
	}
	return b.Formats[name](strings.TrimSpace(text))
}

func setNumber(node Node, target reflect.Value, tag reflect.StructTag) error {
	var least, most float64
	if _, err := fmt.Sscanf(tag.Get("range"), "%g,%g", &least, &most); err != nil {
		return fmt.Errorf("has no range in the schema: %w", err)
	}
	scaled, isScaled := target.Addr().Interface().(json.Unmarshaler) // money and confidence
	whole := target.CanInt() && !isScaled
	n := node.Number
	inRange := n >= least && n <= most // false for NaN
	if node.Kind != Number || !inRange || whole && n != math.Trunc(n) {
		return wantNumber(node, whole, least, most)
	}
	switch {
	case whole:
		target.SetInt(int64(n))
	case !isScaled:
		target.SetFloat(n)
	default:
		if err := scaled.UnmarshalJSON([]byte(decimal(n))); err != nil {
			return err
		}
		if n != 0 && target.IsZero() { // 0 has a meaning of its own, such as no limit
			return errors.New("is so small that it would count as 0: write 0 or a larger number")
		}
	}
	return nil
}

func wantNumber(node Node, whole bool, least, most float64) error {
	noun, hint := "number", ""
	if whole {
		noun = "whole number"
	}
	if node.Kind == Text {
		hint = ", without quotes or units"
	}
	return fmt.Errorf("must be a %s from %s to %s%s", noun, decimal(least), decimal(most), hint)
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
