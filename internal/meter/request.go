package meter

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
)

// minThinking is the smallest budget that Anthropic takes.
const minThinking = 1024

// request is what may be forwarded of an agent's request. Values keep their bytes, for the provider's cache.
type request struct {
	fields map[string][]string // as pieces of JSON, so that a long conversation is copied only once
	parts  []llm.Part
	output int // the limit that the agent asks for, or 0
}

func (r *request) set(name, value string) { r.fields[name] = []string{value} }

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
	req := &request{fields: map[string][]string{}}
	var settings strings.Builder
	for _, name := range f.passed {
		value, ok := sent[name]
		if !ok {
			continue
		}
		text := value.Raw
		if name == "system" || name == "instructions" { // agents put the repository's files there too
			it, err := r.item(value)
			if err != nil {
				return nil, err
			}
			text = it.json
		}
		req.set(name, text)
		settings.WriteString(text)
	}
	req.parts = []llm.Part{llm.Weigh(f.api, settings.String())}
	for _, name := range limitFields {
		req.output = max(req.output, int(sent[name].Int()))
	}
	switch {
	case f.api == config.APIResponses:
		req.set("store", "false")
	case f.api == config.APIChat && sent["stream"].Bool():
		req.set("stream_options", `{"include_usage":true}`)
	}
	return req, r.readItems(req, f, sent[f.items])
}

func (r *reader) readItems(req *request, f format, list gjson.Result) error {
	if !list.IsArray() && list.Type != gjson.String {
		return fmt.Errorf("the request has no list of %s", f.items)
	}
	values := list.Array() // of a bare string, that is the one item
	items := make([]item, len(values))
	var reading errgroup.Group // masking is most of the time that the meter adds
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, value := range values {
		reading.Go(func() (err error) {
			items[i], err = r.item(value)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return err
	}
	var pieces []string
	for i, it := range items {
		if i > 0 {
			pieces = append(pieces, ",")
		}
		pieces, req.parts = append(pieces, it.json), append(req.parts, it.part)
	}
	if list.IsArray() {
		pieces = slices.Concat([]string{"["}, pieces, []string{"]"})
	}
	req.fields[f.items] = pieces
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
	return !value.IsObject() || role != "" && role != "assistant" || strings.HasSuffix(value.Get("type").Str, "_output")
}

// encode returns the body, with the output limit that its reservation allows.
func (r *request) encode(limitField string, output int) string {
	r.set(limitField, strconv.Itoa(output))
	if gjson.Get(strings.Join(r.fields["thinking"], ""), "budget_tokens").Int() >= int64(output) { // it must be below the limit
		r.set("thinking", fmt.Sprintf(`{"type":"enabled","budget_tokens":%d}`, max(output/2, minThinking)))
		if output <= minThinking {
			delete(r.fields, "thinking")
			delete(r.fields, "context_management") // which may only clear thinking
		}
	}
	pieces := []string{"{"}
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		pieces = append(append(append(pieces, `"`+name+`":`), r.fields[name]...), ",")
	}
	pieces[len(pieces)-1] = "}"
	return strings.Join(pieces, "")
}
