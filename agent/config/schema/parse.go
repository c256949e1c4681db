package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/ooda/ooda/agent/plain"
)

// maxNodes bounds nesting, on which the parsers recurse, and what YAML aliases expand to.
const maxNodes = 10_000

func checkNesting(text string) *Fault {
	if strings.Count(text, "[")+strings.Count(text, "{") > maxNodes {
		return &Fault{Problem: fmt.Sprintf("has more than the limit of %d lists and objects", maxNodes)}
	}
	return nil
}

var (
	positionPrefix = regexp.MustCompile(`^\w+: (?:line (\d+)(?:, column \d+)?: )?`)
	quotedInput    = regexp.MustCompile(`(?s)(invalid literal|unknown anchor|pars(?:e|ing) (?:\w+ )?(?:number|float)).*`)
)

// syntaxFault rewords a parser's error, without the input that it may quote.
func syntaxFault(language, text string, err error, hint string) *Fault {
	var fault Fault
	message := err.Error()
	if match := positionPrefix.FindStringSubmatch(message); match != nil {
		fault.Line, _ = strconv.Atoi(match[1]) // no line gives 0
		message = message[len(match[0]):]
	}
	message = plain.Line(quotedInput.ReplaceAllString(message, "$1"), 160)
	if strings.ContainsRune(text, '\u00a0') {
		hint = "replace its no-break spaces with plain ones; " + hint
	}
	fault.Problem = fmt.Sprintf("is not valid %s (%s): %s", language, message, hint)
	return &fault
}

// ParseJSON reads JSON that may have comments and trailing commas. It leaves out
// the keys that people use as comments, such as "__doc__".
func ParseJSON(text string) (Node, *Fault) {
	if strings.TrimSpace(text) == "" {
		return Node{}, &Fault{Problem: "is empty: write {} to take every default"}
	}
	if fault := checkNesting(text); fault != nil {
		return Node{}, fault
	}
	value, err := hujson.Parse([]byte(text + "\n")) // a last comment needs its line ended
	if err != nil {
		return Node{}, syntaxFault("JSON", text, err, `look for a missing comma or bracket, text outside straight double quotes, or a single \`)
	}
	return (&jsonReader{text: text, line: 1}).node(value), nil
}

// jsonReader counts lines as it goes, since values come in the order of the text.
type jsonReader struct {
	text         string
	offset, line int
}

var commentKey = regexp.MustCompile(`^(__|//|#|[_$]comment|\$schema$)`)

func (r *jsonReader) node(value hujson.Value) Node {
	r.line += strings.Count(r.text[r.offset:value.StartOffset], "\n")
	r.offset = value.StartOffset
	node := Node{Line: r.line}
	switch v := value.Value.(type) {
	case *hujson.Object:
		node.Kind = Object
		for _, member := range v.Members {
			if key := r.node(member.Name); !commentKey.MatchString(key.Text) {
				child := r.node(member.Value)
				child.Key, child.Line = key.Text, key.Line
				node.Children = append(node.Children, child)
			}
		}
	case *hujson.Array:
		node.Kind = List
		for _, element := range v.Elements {
			node.Children = append(node.Children, r.node(element))
		}
	case hujson.Literal:
		node.Text = v.String()
		switch v.Kind() {
		case '"':
			node.Kind = Text
		case '0':
			node.Kind = Number
			node.Number, _ = strconv.ParseFloat(node.Text, 64) // too large gives an infinity, which is in no range
		case 't', 'f':
			node.Kind, node.Bool = Bool, v.Bool()
		}
	}
	return node
}

// ParseTOML reads TOML. Its nodes have no lines.
func ParseTOML(text string) (Node, *Fault) {
	if fault := checkNesting(text); fault != nil {
		return Node{}, fault
	}
	if strings.Count(text, "=") > maxNodes { // the parser's time grows with the square of a table's keys
		return Node{}, &Fault{Problem: fmt.Sprintf("has more than the limit of %d keys", maxNodes)}
	}
	var document any
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		fault := syntaxFault("TOML", text, err, "put text in straight quotes, and state each key and table once")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, _ = located.Position()
		}
		return Node{}, fault
	}
	return tomlNode(document), nil
}

func tomlNode(value any) Node {
	switch v := value.(type) {
	case nil:
		return Node{}
	case map[string]any:
		node := Node{Kind: Object}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child := tomlNode(v[key])
			child.Key = key
			node.Children = append(node.Children, child)
		}
		return node
	case []any:
		node := Node{Kind: List}
		for _, element := range v {
			node.Children = append(node.Children, tomlNode(element))
		}
		return node
	case bool:
		return Node{Kind: Bool, Bool: v, Text: fmt.Sprint(v)}
	case int64:
		return Node{Kind: Number, Number: float64(v), Text: fmt.Sprint(v)}
	case float64:
		return Node{Kind: Number, Number: v, Text: fmt.Sprint(v)}
	default:
		return Node{Kind: Text, Text: fmt.Sprint(v)}
	}
}

// ParseYAML reads one YAML document.
func ParseYAML(text string) (Node, *Fault) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return Node{}, syntaxFault("YAML", text, err, `indent with spaces, and quote text that holds ": "`)
	}
	if len(document.Content) == 0 {
		return Node{}, nil
	}
	var reader yamlReader
	root := reader.node(document.Content[0])
	return root, reader.fault
}

type yamlReader struct {
	nodes int
	fault *Fault
}

func (r *yamlReader) node(source *yaml.Node) Node {
	if r.nodes++; r.nodes > maxNodes {
		r.fault = &Fault{Problem: fmt.Sprintf("has more than the limit of %d values", maxNodes)}
	}
	node := Node{Line: source.Line, Text: source.Value}
	switch {
	case r.fault != nil, source.Tag == "!!null":
	case source.Tag == "!!merge":
		r.fault = &Fault{Line: source.Line, Problem: "merging with << is not supported: write the keys out"}
	case source.Kind == yaml.AliasNode:
		return r.node(source.Alias)
	case source.Kind == yaml.MappingNode:
		node.Kind = Object
		for pair := range slices.Chunk(source.Content, 2) {
			key, child := r.node(pair[0]), r.node(pair[1])
			child.Key, child.Line = key.Text, key.Line
			node.Children = append(node.Children, child)
		}
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		for _, element := range source.Content {
			node.Children = append(node.Children, r.node(element))
		}
	case source.Style == 0 && source.Decode(&node.Bool) == nil: // yes and no too, unless quoted
		node.Kind = Bool
	case source.Decode(&node.Number) == nil:
		node.Kind = Number
	default:
		node.Kind = Text
	}
	return node
}
