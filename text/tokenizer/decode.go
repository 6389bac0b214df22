package tokenizer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// A tokenDecoder is a step that turns a token's spelling into the bytes that it stands for.
type tokenDecoder func(token string, first bool) string

// decoding is what a Decoder needs to know of the decoding steps.
type decoding struct {
	decoders []tokenDecoder
	byteWise bool   // added tokens are not spelled in byte-level BPE's letters, so they stay as they are
	stripped string // a prefix that is cut from the whole text
	strips   int    // the most times that it is cut
}

var cleanups = [][2]string{{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}}

func newDecoding(steps step) (d decoding, err error) {
	if steps.Type == "" {
		return decoding{decoders: []tokenDecoder{spaced}}, nil
	}
	fused := false // the steps that follow see the whole text
	for _, s := range steps.flat() {
		switch {
		case s.Type == "Fuse":
			fused = true
		case fused && s.Type == "Strip" && s.Stop == 0 && d.strips == 0:
			d.stripped, d.strips = s.Content, s.Start
		case fused:
			return d, fmt.Errorf("the decoder %q is not supported once the tokens are joined", s.Type)
		default:
			decode, err := s.tokenDecoder()
			if err != nil {
				return d, err
			}
			d.decoders, d.byteWise = append(d.decoders, decode), s.Type == "ByteLevel"
			fused = d.byteWise
		}
	}
	return d, nil
}

func (s step) tokenDecoder() (tokenDecoder, error) {
	switch s.Type {
	case "ByteLevel":
		return fromByteLetters, nil
	case "ByteFallback":
		return fromByteToken, nil
	case "WordPiece":
		return s.fromWordPiece, nil
	case "Metaspace":
		return func(token string, first bool) string {
			if first && s.prependScheme() != "never" {
				return strings.ReplaceAll(token, s.Replacement, "")
			}
			return strings.ReplaceAll(token, s.Replacement, " ")
		}, nil
	case "Replace":
		find, err := s.Pattern.finder()
		change := replace(find, s.Content)
		return func(token string, _ bool) string { return change(&writer{}, piece{text: token}).text }, err
	}
	return nil, fmt.Errorf("the decoder %q is not supported", s.Type)
}

func spaced(token string, first bool) string {
	if first {
		return token
	}
	return " " + token
}

func (s step) fromWordPiece(token string, first bool) string {
	if rest, continues := strings.CutPrefix(token, s.Prefix); continues && !first {
		token = rest
	} else {
		token = spaced(token, first)
	}
	if s.Cleanup {
		for _, pair := range cleanups {
			token = strings.ReplaceAll(token, pair[0], pair[1])
		}
	}
	return token
}

func fromByteLetters(token string, _ bool) string {
	bytes := make([]byte, 0, len(token))
	for _, r := range token {
		b, ok := letterBytes[r]
		if !ok {
			return token
		}
		bytes = append(bytes, b)
	}
	return string(bytes)
}

func fromByteToken(token string, _ bool) string {
	if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
		if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return token
}

// A Decoder turns ids into text as they come. It is for one text, and one goroutine.
type Decoder struct {
	t       *Tokenizer
	started bool
	strips  int
	pending string // the first bytes of a character
}

// NewDecoder returns a Decoder at the start of a text.
func (t *Tokenizer) NewDecoder() *Decoder { return &Decoder{t: t, strips: t.strips} }

// Add returns the text that a token adds, in whole characters: one that the token leaves unfinished
// is held back. Bytes that make no character become U+FFFD, and an id with no token adds nothing.
func (d *Decoder) Add(id int32) string {
	token, added := d.t.added[id]
	text := cmp.Or(token.sought, d.t.Token(id))
	if text == "" {
		return ""
	}
	if !added || !d.t.byteWise {
		for _, decode := range d.t.decoders {
			text = decode(text, !d.started)
		}
	}
	for d.started = true; d.strips > 0 && text != ""; d.strips-- {
		var ok bool
		if text, ok = strings.CutPrefix(text, d.t.stripped); !ok {
			d.strips = 1
		}
	}
	text = d.pending + text
	whole := len(text)
	for at := max(whole-utf8.UTFMax+1, 0); at < whole; at++ {
		if !utf8.FullRuneInString(text[at:]) {
			whole = at
		}
	}
	d.pending = text[whole:]
	return toValidUTF8(text[:whole])
}

// Flush ends the text. It returns U+FFFD if a character was left unfinished, and otherwise nothing.
func (d *Decoder) Flush() string {
	rest := d.pending
	d.pending = ""
	return toValidUTF8(rest)
}

func toValidUTF8(text string) string {
	if !utf8.ValidString(text) {
		text, _ = unicode.UTF8.NewDecoder().String(text) // it replaces, and never fails
	}
	return text
}

// Decode returns the text of some ids, with special tokens spelled out.
func (t *Tokenizer) Decode(ids []int32) string {
	var text strings.Builder
	d := t.NewDecoder()
	for _, id := range ids {
		text.WriteString(d.Add(id))
	}
	return text.String() + d.Flush()
}
