package llm

import (
	"crypto/sha256"
	"encoding/hex"
	"sync"
)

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
// of its parts. Parts that the server has already counted are taken at its
// count, and the rest at tokenBound.
func inputBound(r request, source string, last tokenCount) (bound int, parts []string) {
	weighed := []Part{Weigh(source, string(encode(r.tools)))}
	for _, item := range r.items {
		weighed = append(weighed, Weigh(source, string(item)))
	}
	return boundOf(weighed, last)
}

// Part is a piece of a prompt that later prompts may repeat.
type Part struct {
	Digest string
	Tokens int // at most
}

// Weigh returns the part that text is, for the server and model that source stands for.
func Weigh(source, text string) Part {
	sum := sha256.Sum256([]byte(source + "\n" + text))
	return Part{Digest: hex.EncodeToString(sum[:8]), Tokens: tokenBound(text) + framingTokens}
}

func boundOf(weighed []Part, last tokenCount) (bound int, parts []string) {
	counted := map[string]int{}
	for _, part := range last.Parts {
		counted[part]++
	}
	whole, sinceLast := templateTokens, last.Tokens
	for _, part := range weighed {
		parts = append(parts, part.Digest)
		whole += part.Tokens
		if counted[part.Digest]--; counted[part.Digest] < 0 {
			sinceLast += part.Tokens
		}
	}
	// The first part differs only for another model, whose count says nothing here.
	if last.Tokens == 0 || len(last.Parts) == 0 || last.Parts[0] != parts[0] {
		return whole, parts
	}
	return min(whole, sinceLast), parts
}

// tokenBound is the most tokens that text comes to, without knowing the tokenizer: one for each byte,
// but one for two where they are a pair that every vocabulary has. So digits, hashes, base64 and other
// scripts, which really can take a token a byte, get little or no discount.
func tokenBound(text string) int {
	pairs, tokens := commonPairs(), len(text)
	var joined uint8 // 1 if the last byte was the second of a pair
	for i := 1; i < len(text); i++ {
		joined = pairs[text[i-1]][text[i]] &^ joined
		tokens -= int(joined)
	}
	return tokens
}

// commonPairs is commonPair as a table, since every byte of every prompt is looked up.
var commonPairs = sync.OnceValue(func() *[256][256]uint8 {
	var table [256][256]uint8
	for a := range table {
		for b := range table[a] {
			if commonPair(byte(a), byte(b)) {
				table[a][b] = 1
			}
		}
	}
	return &table
})

func commonPair(a, b byte) bool {
	lower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	vowel := func(c byte) bool { return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' }
	switch a {
	case ' ':
		return b == ' ' || lower(b)
	case '\\': // one character, as JSON writes it
		return b == 'n' || b == 't' || b == '"'
	}
	return lower(a) && lower(b) && vowel(a) != vowel(b)
}
