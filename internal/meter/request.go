package meter

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
)

// leastThinking is the smallest budget that Anthropic takes.
const leastThinking = 1024

// request is what may be forwarded of an agent's request. Values keep their bytes, for the provider's cache.
type request struct {
	fields map[string]string // as JSON
	parts  []llm.Part
	output int // the limit that the agent asks for, or 0
}

// reader checks requests. Each repeats the conversation so far, so it remembers the items that it has seen.
type reader struct {
	model string
	mask  func(string) string

	mu    sync.Mutex
	seen  map[[sha256.Size]byte]item
	bytes int
}

// item is a message that has been checked and masked.
type item struct {
	json string
	part llm.Part
}

// read returns what to forward, or why not.
func (r *reader) read(f format, body []byte) (*request, error) {
	if !json.Valid(body) {
		return nil, errors.New("the request is not JSON")
	}
	sent, err := fieldsOf(gjson.ParseBytes(body))
	if err == nil {
		err = checkFields(sent, r.model)
	}
	if err != nil {
		return nil, err
	}
	req := &request{fields: map[string]string{}}
	var settings strings.Builder
	for _, name := range f.passed {
		if value, ok := sent[name]; ok {
			req.fields[name] = value.Raw
			settings.WriteString(value.Raw)
		}
	}
	req.parts = []llm.Part{llm.Weigh(f.api, settings.String())}
	for _, name := range limitFields {
		req.output = max(req.output, int(sent[name].Int()))
	}
	switch {
	case f.api == config.APIResponses:
		req.fields["store"] = "false"
	case f.api == config.APIChat && sent["stream"].Bool():
		req.fields["stream_options"] = `{"include_usage":true}`
	}
	return req, r.readItems(req, f, sent[f.items])
}

func (r *reader) readItems(req *request, f format, list gjson.Result) error {
	var items []string
	for _, value := range list.Array() { // of a bare string, that is the one item
		it, err := r.item(value)
		if err != nil {
			return err
		}
		items, req.parts = append(items, it.json), append(req.parts, it.part)
	}
	switch {
	case list.IsArray():
		req.fields[f.items] = "[" + strings.Join(items, ",") + "]"
	case list.Type == gjson.String:
		req.fields[f.items] = items[0]
	default:
		return fmt.Errorf("the request has no list of %s", f.items)
	}
	return nil
}

func (r *reader) item(value gjson.Result) (item, error) {
	key := sha256.Sum256([]byte(value.Raw))
	r.mu.Lock()
	it, seen := r.seen[key]
	r.mu.Unlock()
	if seen {
		return it, nil
	}
	images, err := checkContent(value, 0)
	if err != nil {
		return item{}, err
	}
	it.json = strings.Clone(value.Raw) // or it would keep the whole request alive
	if isRead(value) {
		it.json = string(secrets.MapStrings([]byte(it.json), r.mask))
	}
	it.part = llm.Weigh("", it.json)
	it.part.Tokens += images * imageTokens

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes += len(it.json); r.seen == nil || r.bytes > maxBody {
		r.seen, r.bytes = map[[sha256.Size]byte]item{}, 0
	}
	r.seen[key] = it
	return it, nil
}

// isRead reports whether an item may hold what the agent has read. The model's own are signed, and must go back as they came.
func isRead(value gjson.Result) bool {
	role := value.Get("role").Str
	return value.Type == gjson.String || role == "user" || role == "tool" || strings.HasSuffix(value.Get("type").Str, "_output")
}

// encode returns the body, with the output limit that its reservation allows.
func (r *request) encode(limitField string, output int) []byte {
	r.fields[limitField] = strconv.Itoa(output)
	if gjson.Get(r.fields["thinking"], "budget_tokens").Int() >= int64(output) { // it must be below the limit
		r.fields["thinking"] = fmt.Sprintf(`{"type":"enabled","budget_tokens":%d}`, max(output/2, leastThinking))
		if output <= leastThinking {
			delete(r.fields, "thinking")
			delete(r.fields, "context_management") // which may only clear thinking
		}
	}
	body := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		body = append(append(append(body, `"`+name+`":`...), r.fields[name]...), ',')
	}
	return append(body[:len(body)-1], '}')
}
