package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
)

// A normalizer rewrites a text before it is split into words.
type normalizer func(w *writer, p piece) piece

func (s step) normalizers() ([]normalizer, error) {
	switch s.Type {
	case "BertNormalizer":
		return s.bertNormalizers(), nil
	case "NFC", "NFD", "NFKC", "NFKD":
		return []normalizer{normalForm(s.Type)}, nil
	case "Lowercase":
		return []normalizer{lowercase()}, nil
	case "StripAccents":
		return []normalizer{drop(classOf("mark"))}, nil
	case "Strip":
		return []normalizer{strip(s.StripLeft, s.StripRight)}, nil
	case "Prepend":
		return []normalizer{func(w *writer, p piece) piece { return w.prepend(s.Prepend, p) }}, nil
	case "Replace":
		find, err := s.Pattern.finder()
		return []normalizer{replace(find, s.Content)}, err
	case "Precompiled":
		table, err := parseCharsMap(s.CharsMap)
		return []normalizer{table.normalize}, err
	}
	return nil, fmt.Errorf("the normalizer %q is not supported", s.Type)
}

func (s step) bertNormalizers() (steps []normalizer) {
	if flagOr(s.CleanText, true) {
		control := classOf("control")
		unclean := func(r rune) bool { return r != ' ' && (control.has(r) || unicode.IsSpace(r)) }
		steps = append(steps, func(w *writer, p piece) piece {
			return w.rewrite(p, unclean, func(r rune, from extent) {
				if !control.has(r) {
					w.write(" ", from)
				}
			})
		})
	}
	if flagOr(s.ChineseChars, true) {
		ideograph := classOf("ideograph")
		steps = append(steps, func(w *writer, p piece) piece {
			return w.rewrite(p, ideograph.has, func(r rune, from extent) { w.write(" "+string(r)+" ", from) })
		})
	}
	lower := flagOr(s.Lowercase, true)
	if flagOr(s.StripAccents, lower) {
		steps = append(steps, normalForm("NFD"), drop(classOf("accent")))
	}
	if lower {
		steps = append(steps, lowercase())
	}
	return steps
}

func drop(unwanted *class) normalizer {
	return func(w *writer, p piece) piece { return w.rewrite(p, unwanted.has, func(rune, extent) {}) }
}

func lowercase() normalizer {
	small := lowerCaser()
	return func(w *writer, p piece) piece {
		return w.rewrite(p, func(r rune) bool { return small(r) != r }, func(r rune, from extent) {
			if w.writeRune(small(r), from); r == 'İ' { // the one letter that becomes two
				w.writeRune('\u0307', from)
			}
		})
	}
}

func strip(left, right bool) normalizer {
	return func(_ *writer, p piece) piece {
		if left {
			p = p.slice(leadingSpace(p.text), len(p.text))
		}
		if right {
			p = p.slice(0, len(p.text)-trailingSpace(p.text))
		}
		return p
	}
}

func leadingSpace(s string) int  { return len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace)) }
func trailingSpace(s string) int { return len(s) - len(strings.TrimRightFunc(s, unicode.IsSpace)) }

func replace(find finder, content string) normalizer {
	return func(w *writer, p piece) piece {
		matches, copied := w.find(find, p), 0
		if len(matches) == 0 || p.text == "" {
			return p
		}
		for _, match := range matches {
			w.copy(p.slice(copied, match.start))
			w.write(content, p.origin(max(match.end-1, 0)))
			copied = match.end
		}
		w.copy(p.slice(copied, len(p.text)))
		return w.finish()
	}
}
