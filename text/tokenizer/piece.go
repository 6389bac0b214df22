package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// An extent is a range of bytes.
type extent struct{ start, end int }

// A piece is a stretch of text on its way through the steps.
type piece struct {
	text    string
	origins []extent    // for each byte, the character of the user's text that it came from; nil unless spans are wanted
	added   *addedToken // set if the piece is that token
}

func (p piece) slice(start, end int) piece {
	if p.origins == nil {
		return piece{text: p.text[start:end]}
	}
	return piece{text: p.text[start:end], origins: p.origins[start:end]}
}

// origin returns where the byte at an index came from.
func (p piece) origin(at int) extent {
	if p.origins == nil {
		return extent{}
	}
	return p.origins[at]
}

// A writer makes pieces, one after another, in memory that they share.
type writer struct {
	tracking bool
	text     strings.Builder
	origins  []extent
	start    int // of the piece being written
	matches  []extent
}

func (w *writer) copy(p piece) {
	w.text.WriteString(p.text)
	w.origins = append(w.origins, p.origins...)
}

func (w *writer) write(s string, from extent) {
	w.text.WriteString(s)
	w.track(from)
}

func (w *writer) writeRune(r rune, from extent) {
	w.text.WriteRune(r)
	w.track(from)
}

func (w *writer) track(from extent) {
	for w.tracking && len(w.origins) < w.text.Len() {
		w.origins = append(w.origins, from)
	}
}

// finish returns what has been written since the last call.
func (w *writer) finish() piece {
	p := piece{text: w.text.String(), origins: w.origins}.slice(w.start, w.text.Len())
	w.start = w.text.Len()
	return p
}

// read makes the first piece. Each byte that is not UTF-8 becomes U+FFFD.
func (w *writer) read(text string) piece {
	if !w.tracking && utf8.ValidString(text) {
		return piece{text: text}
	}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		w.writeRune(r, extent{at, at + size})
		at += size
	}
	return w.finish()
}

// rewrite copies p, but for the characters that are wanted, in whose place change may write.
func (w *writer) rewrite(p piece, wanted func(rune) bool, change func(r rune, from extent)) piece {
	copied := 0
	for at, r := range p.text {
		if wanted(r) {
			w.copy(p.slice(copied, at))
			change(r, p.origin(at))
			copied = at + utf8.RuneLen(r)
		}
	}
	return w.rest(p, copied)
}

// rest finishes a changed copy of p, whose first bytes have been dealt with. If none has, it returns p itself.
func (w *writer) rest(p piece, copied int) piece {
	if copied == 0 {
		return p
	}
	w.copy(p.slice(copied, len(p.text)))
	return w.finish()
}

// prepend puts a prefix before p, unless p is empty.
func (w *writer) prepend(prefix string, p piece) piece {
	if p.text == "" {
		return p
	}
	w.write(prefix, p.origin(0))
	w.copy(p)
	return w.finish()
}
