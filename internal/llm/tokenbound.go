package llm

// What a server's chat template may add to the text that we send: once, for its
// own instructions about tools, and around each item.
const (
	templateTokens = 1024
	framingTokens  = 8
)

// tokenCount ties a server's count of a prompt's tokens to the parts that it had.
type tokenCount struct {
	Tokens int      `json:"tokens"`
	Parts  []string `json:"parts"`
}

// inputBound returns the most input tokens that r can come to, and the digests
// of its parts. No tokenizer is needed: a token is at least a byte. That alone
// is about four times too high, so parts that the server has already counted
// are taken at its count.
func inputBound(r request, source string, last tokenCount) (bound int, parts []string) {
	counted := map[string]int{}
	for _, part := range last.Parts {
		counted[part]++
	}
	whole, sinceLast := templateTokens, last.Tokens
	weigh := func(text string) {
		part, size := digest(source, text), len(text)+framingTokens
		parts = append(parts, part)
		whole += size
		if counted[part]--; counted[part] < 0 {
			sinceLast += size
		}
	}
	weigh(string(encode(r.tools)))
	for _, item := range r.items {
		weigh(string(item))
	}
	// The first part differs only for another model, whose count says nothing here.
	if last.Tokens == 0 || len(last.Parts) == 0 || last.Parts[0] != parts[0] {
		return whole, parts
	}
	return min(whole, sinceLast), parts
}
