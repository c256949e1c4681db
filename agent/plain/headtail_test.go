package plain

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEndsAreTheSameHoweverAStreamIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		stream := make([]byte, random.IntN(60))
		for i := range stream {
			stream[i] = byte(i)
		}
		ends := HeadTailBuffer{Head: random.IntN(12), Tail: random.IntN(12)}
		for piece := range slices.Chunk(stream, 1+random.IntN(30)) {
			_, _ = ends.Write(piece)
		}
		head, tail := ends.Parts()
		split := min(ends.Head, len(stream))
		require.Equal(t, string(stream[:split]), string(head))
		require.Equal(t, string(stream[max(split, len(stream)-ends.Tail):]), string(tail))
		require.EqualValues(t, len(stream)-len(head)-len(tail), ends.Lost())
	}
}

func TestEndsShowNoPartOfALine(t *testing.T) {
	ends := HeadTailBuffer{Head: 7, Tail: 8}
	_, _ = ends.Write([]byte("one\nsecret\n"))
	require.Equal(t, "one\nsecret\n", ends.String())
	_, _ = ends.Write([]byte("secret\nlast\n"))
	require.Equal(t, "one\n[output left out]\nlast\n", ends.String())
}
