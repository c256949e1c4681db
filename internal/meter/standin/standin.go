// Package standin is a provider that costs nothing. It answers in the three
// formats, streamed or not, so that an outside agent can be tried out.
package standin

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// Reply is a text, or else a call of one of the agent's tools. Cached is a part of Input.
type Reply struct {
	Text                  string
	Tool, Arguments       string
	Input, Cached, Output int
}

// Handler answers each request, whose body it passes on, with a reply.
func Handler(answer func(body string) Reply) http.Handler {
	mux := http.NewServeMux()
	for route, format := range map[string]func(Reply) (whole string, events []string){
		"messages": Reply.messages, "responses": Reply.responses, "chat/completions": Reply.chat,
	} {
		mux.HandleFunc("POST /v1/"+route, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return
			}
			whole, events := format(answer(string(body)))
			if !gjson.GetBytes(body, "stream").Bool() {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprint(w, whole)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range events {
				if name := gjson.Get(event, "type").Str; name != "" {
					fmt.Fprintf(w, "event: %s\n", name)
				}
				fmt.Fprintf(w, "data: %s\n\n", event)
				_ = http.NewResponseController(w).Flush() // the agent may have gone
			}
		})
	}
	return mux
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func (r Reply) messages() (string, []string) {
	id, stop := rand.Text(), "end_turn"
	block := fmt.Sprintf(`{"type":"text","text":%s}`, quote(r.Text))
	start, delta := `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%s}`, quote(r.Text))
	if r.Tool != "" {
		call := func(input string) string {
			return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%s,"input":%s}`, id, quote(r.Tool), input)
		}
		block, start, stop = call(r.Arguments), call("{}"), "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, quote(r.Arguments))
	}
	message := func(content, stop string, output int) string {
		return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":"stand-in","content":[%s],"stop_reason":%s,`+
			`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}}`, id, content, stop, r.Input-r.Cached, r.Cached, output)
	}
	return message(block, string(quote(stop)), r.Output), []string{
		`{"type":"message_start","message":` + message("", "null", 1) + `}`,
		`{"type":"content_block_start","index":0,"content_block":` + start + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":%d}}`, stop, r.Output),
		`{"type":"message_stop"}`,
	}
}

func (r Reply) responses() (string, []string) {
	id := rand.Text()
	message := func(content string) string {
		return fmt.Sprintf(`{"type":"message","id":%q,"role":"assistant","status":"completed","content":[%s]}`, id, content)
	}
	start, item := message(""), message(fmt.Sprintf(`{"type":"output_text","text":%s,"annotations":[]}`, quote(r.Text)))
	delta := fmt.Sprintf(`{"type":"response.output_text.delta","item_id":%q,"output_index":0,"content_index":0,"delta":%s}`, id, quote(r.Text))
	if r.Tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","id":%q,"call_id":"call_%[1]s","status":"completed","name":%s,"arguments":%s}`, id, quote(r.Tool), quote(r.Arguments))
		start = item
		delta = fmt.Sprintf(`{"type":"response.function_call_arguments.delta","item_id":%q,"output_index":0,"delta":%s}`, id, quote(r.Arguments))
	}
	head := fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":1,"model":"stand-in"`, id)
	whole := fmt.Sprintf(`%s,"status":"completed","output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},`+
		`"output_tokens":%d,"total_tokens":%d}}`, head, item, r.Input, r.Cached, r.Output, r.Input+r.Output)
	return whole, []string{
		`{"type":"response.created","response":` + head + `}}`,
		`{"type":"response.output_item.added","output_index":0,"item":` + start + `}`,
		delta,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","response":` + whole + `}`,
	}
}

func (r Reply) chat() (string, []string) {
	id, stop := rand.Text(), "stop"
	message := fmt.Sprintf(`{"role":"assistant","content":%s}`, quote(r.Text))
	if r.Tool != "" {
		stop = "tool_calls"
		message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%s,"arguments":%s}}]}`,
			id, quote(r.Tool), quote(r.Arguments))
	}
	head := fmt.Sprintf(`{"id":%q,"created":1,"model":"stand-in"`, id)
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d}`, r.Input, r.Cached, r.Output)
	return fmt.Sprintf(`%s,"choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, head, message, stop, usage), []string{
		fmt.Sprintf(`%s,"choices":[{"index":0,"delta":%s}]}`, head, message),
		fmt.Sprintf(`%s,"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, head, stop),
		fmt.Sprintf(`%s,"choices":[],%s}`, head, usage),
		"[DONE]",
	}
}
