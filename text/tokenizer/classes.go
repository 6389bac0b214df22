package tokenizer

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// The parts of Python's tokenizers know different versions of Unicode, from 8 on. Models were
// trained with those, so characters are classified by tables of its answers, and not by Go's.
//
//go:embed classes.txt
var classesFile string

var tables = sync.OnceValue(func() map[string][]rune {
	rows := map[string][]rune{}
	for line := range strings.Lines(classesFile) {
		if name, numbers, _ := strings.Cut(line, " "); name != "#" {
			for number := range strings.FieldsSeq(numbers) {
				r, _ := strconv.ParseInt(number, 16, 32)
				rows[name] = append(rows[name], rune(r))
			}
		}
	}
	return rows
})

// A class is a set of characters.
type class struct {
	edges []rune // the start and the end of each range in turn
	ascii [utf8.RuneSelf]bool
}

func classOf(name string) *class {
	c := &class{edges: tables()[name]}
	for r := range c.ascii {
		c.ascii[r] = c.search(rune(r))
	}
	return c
}

func (c *class) has(r rune) bool {
	if r < utf8.RuneSelf {
		return c.ascii[r]
	}
	return c.search(r)
}

func (c *class) search(r rune) bool {
	passed, _ := slices.BinarySearch(c.edges, r+1)
	return passed%2 == 1
}

// lowerCaser returns a function that gives a character's small letter.
func lowerCaser() func(rune) rune {
	recent := map[rune]rune{}
	for pair := range slices.Chunk(tables()["lower"], 2) {
		recent[pair[0]] = pair[1]
	}
	return func(r rune) rune {
		if small := unicode.ToLower(r); small != r || r < utf8.RuneSelf {
			return small
		} else if small, ok := recent[r]; ok {
			return small
		}
		return r
	}
}
