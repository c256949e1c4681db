package secrets

import "iter"

// index finds where any of many strings may end, in one pass over a text. It goes by their
// last bytes, since keys of one kind all start alike, and ignores the case of ASCII letters.
type index[T any] struct {
	width    int // how many bytes, up to 8
	bySuffix map[uint64][]T
	// seen has a bit for the hash of each suffix. It spares most bytes of a text the map.
	seen *[1 << hashBits / 64]uint64
}

const (
	hashBits = 16
	caseBit  = 'a' - 'A'
)

func newIndex[T any](width int) index[T] {
	return index[T]{width: width, bySuffix: map[uint64][]T{}, seen: new([1 << hashBits / 64]uint64)}
}

func hash(suffix uint64) uint64 { return suffix * 0x9e3779b97f4a7c15 >> (64 - hashBits) }

// suffixOf needs a string of at least the index's width.
func (x index[T]) suffixOf(s string) (suffix uint64) {
	for _, b := range []byte(s[len(s)-x.width:]) {
		suffix = suffix<<8 | uint64(b|caseBit)
	}
	return suffix
}

func (x index[T]) add(s string, value T) {
	if len(s) < x.width { // any byte may come before it
		for b := range 256 {
			if b&caseBit != 0 {
				x.add(string([]byte{byte(b)})+s, value)
			}
		}
		return
	}
	suffix := x.suffixOf(s)
	x.bySuffix[suffix] = append(x.bySuffix[suffix], value)
	x.seen[hash(suffix)/64] |= 1 << (hash(suffix) % 64)
}

// candidates yields, in order, each offset at which a string may end, and its value. The caller compares the whole string.
func (x index[T]) candidates(text string) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		if len(x.bySuffix) == 0 {
			return
		}
		const spaces = 0x2020202020202020 // stand for what is before the text
		recent, mask := uint64(spaces), ^uint64(0)>>(64-8*x.width)
		for i := range len(text) {
			recent = recent<<8 | uint64(text[i]|caseBit)
			if h := hash(recent & mask); x.seen[h/64]&(1<<(h%64)) == 0 {
				continue
			}
			for _, value := range x.bySuffix[recent&mask] {
				if !yield(i+1, value) {
					return
				}
			}
		}
	}
}
