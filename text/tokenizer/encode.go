package tokenizer

import "math"

// Options say what an encoding should hold. The truncation and padding in a tokenizer's own file are ignored.
type Options struct {
	// MaxTokens limits the tokens, special ones included, unless it is 0. A text loses its end,
	// and of a pair the longer text is cut first. The special tokens always stay.
	MaxTokens int
	// Spans asks where each token came from.
	Spans bool
	// Bare leaves out the special tokens that the model expects around a text, such as [CLS].
	Bare bool
}

// An Encoding is the tokens of a text, or of a pair.
type Encoding struct {
	IDs       []int32
	TypeIDs   []int32
	Spans     []Span // if they were asked for
	Truncated bool
}

// A Span is the place of a token in a text. Tokens that share a character each span all of it.
type Span struct {
	Text       int // 0 for the first text and 1 for the second; -1, with nothing else set, for a token put around them
	Start, End int // in bytes
	Word       int // counts the text's words, as the tokenizer splits them
}

// Encode returns the tokens of a text. A special token's spelling, such as <|im_start|>, gives
// that token. Each byte that is not UTF-8 is read as U+FFFD.
func (t *Tokenizer) Encode(text string, o Options) Encoding {
	room := o.room(t.single)
	return t.single.fill(o, t.encode(text, room, o.Spans))
}

// EncodePair returns the tokens of two texts, as a model that compares them expects.
func (t *Tokenizer) EncodePair(first, second string, o Options) Encoding {
	room := o.room(t.pair)
	a, b := t.encode(first, room, o.Spans), t.encode(second, room, o.Spans)
	for limit := room; room%2 == 1 && a.Truncated && b.Truncated; { // the odd token goes to the longer
		limit *= 4
		a, b = t.encode(first, limit, o.Spans), t.encode(second, limit, o.Spans)
	}
	shorter, longer := &a, &b
	if a.Truncated && !b.Truncated || len(a.IDs) > len(b.IDs) {
		shorter, longer = &b, &a
	}
	shorter.truncate(room / 2)
	longer.truncate(room - len(shorter.IDs))
	return t.pair.fill(o, a, b)
}

// Specials returns how many special tokens are put around a text, or a pair.
func (t *Tokenizer) Specials(pair bool) int {
	if pair {
		return t.pair.specials()
	}
	return t.single.specials()
}

// room returns how many tokens the texts themselves may have.
func (o Options) room(t template) int {
	switch {
	case o.MaxTokens <= 0:
		return math.MaxInt
	case o.Bare:
		return o.MaxTokens
	}
	return max(o.MaxTokens-t.specials(), 0)
}

func (e *Encoding) truncate(limit int) {
	if len(e.IDs) > limit {
		e.IDs, e.Spans, e.Truncated = e.IDs[:limit], e.Spans[:min(limit, len(e.Spans))], true
	}
}

func (t template) fill(o Options, texts ...Encoding) (e Encoding) {
	size := len(t)
	for _, text := range texts {
		size, e.Truncated = size+len(text.IDs), e.Truncated || text.Truncated
	}
	e.IDs, e.TypeIDs = make([]int32, 0, size), make([]int32, 0, size)
	for _, s := range t {
		switch {
		case s.text >= 0:
			e.IDs = append(e.IDs, texts[s.text].IDs...)
			for _, span := range texts[s.text].Spans {
				span.Text = s.text
				e.Spans = append(e.Spans, span)
			}
		case o.Bare:
		case o.Spans:
			e.IDs, e.Spans = append(e.IDs, s.id), append(e.Spans, Span{Text: -1})
		default:
			e.IDs = append(e.IDs, s.id)
		}
		for len(e.TypeIDs) < len(e.IDs) {
			e.TypeIDs = append(e.TypeIDs, s.typeID)
		}
	}
	return e
}

// encode returns the first tokens of a text. It reads only the start of a long one: cutting a text
// changes its last few words, or as many as an added token spans, so it is enough that more are left over.
func (t *Tokenizer) encode(text string, limit int, spans bool) Encoding {
	const bytesPerToken = 8
	spare := t.longestAdded + 16
	for guess := min(limit, len(text)) + spare; ; guess *= 4 {
		part := text
		if guess < len(text)/bytesPerToken {
			part = text[:guess*bytesPerToken]
		}
		if e, unread := t.encodeWords(part, limit, spans); len(part) == len(text) || unread > spare {
			return e
		}
	}
}

// encodeWords stops at the word that passes the limit, and says how many follow it.
func (t *Tokenizer) encodeWords(text string, limit int, spans bool) (e Encoding, unread int) {
	w := t.workspace(len(text), spans || t.needsOrigins)
	defer t.recycle(w, len(text))
	words := w.words(t.steps, w.read(text))
	if e.IDs = make([]int32, 0, min(limit, 2*len(words))); spans {
		e.Spans = make([]Span, 0, cap(e.IDs))
	}
	for index, word := range words {
		for _, token := range w.cut(t.model, word) {
			if len(e.IDs) == limit {
				e.Truncated = true
				return e, len(words) - index - 1
			}
			if e.IDs = append(e.IDs, token.id); spans {
				span := Span{Start: word.origins[token.start].start, End: word.origins[token.end-1].end, Word: index}
				e.Spans = append(e.Spans, t.trim(span, text, word.text[token.start:token.end], len(e.Spans) == 0))
			}
		}
	}
	return e, 0
}
