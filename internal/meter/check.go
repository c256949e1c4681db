package meter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// imageTokens is more than any model charges for one image, which its bytes do not bound.
	imageTokens = 50_000
	maxDepth    = 8
)

// fieldsOf reads an object. A name that comes twice, in any letter case, is refused: the provider might take the other one.
func fieldsOf(value gjson.Result) (fields map[string]gjson.Result, err error) {
	if !value.IsObject() {
		return nil, errors.New("the request has something else where an object belongs")
	}
	fields = map[string]gjson.Result{}
	value.ForEach(func(key, field gjson.Result) bool {
		name := strings.ToLower(strings.ToUpper(key.Str))
		if _, twice := fields[name]; twice {
			err = fmt.Errorf("the request has the field %.40q twice", name)
		}
		fields[name] = field
		return err == nil
	})
	return fields, err
}

// checkFields refuses a request for more than one reply of the one model, at the configured price.
func checkFields(sent map[string]gjson.Result, model string) error {
	if asked := sent["model"].Str; asked != model {
		return fmt.Errorf("the request is for the model %.80q, and llm.model is %q", asked, model)
	}
	for name, why := range refusedFields {
		if value := sent[name]; len(value.Array()) > 0 {
			return fmt.Errorf("the request's %s %s", name, why)
		}
	}
	if sent["n"].Float() > 1 || sent["background"].Bool() {
		return errors.New("the request is for several replies, or for one in the background")
	}
	for _, edit := range sent["context_management"].Get("edits").Array() {
		if kind := edit.Get("type").Str; !strings.HasPrefix(kind, "clear_thinking") {
			return fmt.Errorf("the request has the provider edit its context with %.40q, whose cost is unknown", kind)
		}
	}
	images, err := checkContent(sent["system"], 0)
	if images > 0 || len(sent["instructions"].Raw) > 0 && sent["instructions"].Type == gjson.JSON {
		err = errors.New("the request's system prompt is not text")
	}
	return cmp.Or(err, checkTools(sent["tools"], 0), checkCache(sent["cache_control"]))
}

var dated = regexp.MustCompile(`_\d{8}$`)

func checkTools(tools gjson.Result, depth int) error {
	for _, value := range tools.Array() {
		tool, err := fieldsOf(value)
		if err != nil {
			return err
		}
		kind := tool["type"].String()
		searchesOwn := kind == "tool_search" && tool["execution"].Str == "client"
		if depth > maxDepth || !searchesOwn && !slices.Contains(ownTools, dated.ReplaceAllString(kind, "")) {
			return fmt.Errorf("the request has the tool %.40q, which the provider would run", kind)
		}
		if err := cmp.Or(checkTools(tool["tools"], depth+1), checkCache(tool["cache_control"])); err != nil {
			return err
		}
	}
	return nil
}

func checkCache(mark gjson.Result) error {
	if !mark.IsObject() {
		return nil
	}
	fields, err := fieldsOf(mark)
	if ttl := fields["ttl"].String(); ttl != "" && ttl != "5m" {
		return fmt.Errorf("the request asks for a cache of %.10q, which costs more than llm.price says", ttl)
	}
	return err
}

// checkContent counts the images in items or blocks. It refuses whatever else can cost more
// than its bytes say, and whatever the provider would fetch: files, addresses, stored items.
func checkContent(content gjson.Result, depth int) (images int, err error) {
	if content.Type != gjson.JSON {
		return 0, nil
	}
	for _, value := range content.Array() {
		if value.Type == gjson.String {
			continue
		}
		part, err := fieldsOf(value)
		if err != nil {
			return 0, err
		}
		switch kind := part["type"].String(); {
		case isInlineImage(part):
			images++
		case depth > maxDepth, kind == "" && !part["role"].Exists(), kind != "" && !slices.Contains(textParts, kind), part["audio"].IsObject():
			return 0, fmt.Errorf("the request has a part of type %.40q, and only text and inline images are passed on", kind)
		}
		inContent, contentErr := checkContent(part["content"], depth+1)
		inOutput, outputErr := checkContent(part["output"], depth+1)
		if err := cmp.Or(contentErr, outputErr, checkTools(part["tools"], 0), checkCache(part["cache_control"])); err != nil {
			return 0, err
		}
		images += inContent + inOutput
	}
	return images, nil
}

func isInlineImage(part map[string]gjson.Result) bool {
	switch address := part["image_url"]; part["type"].Str {
	case "image":
		source, err := fieldsOf(part["source"])
		return err == nil && source["type"].Str == "base64"
	case "image_url":
		fields, err := fieldsOf(address)
		return err == nil && strings.HasPrefix(fields["url"].Str, "data:image/")
	case "input_image":
		return strings.HasPrefix(address.Str, "data:image/") && part["file_id"].Str == ""
	}
	return false
}
