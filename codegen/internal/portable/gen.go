//go:build ignore

// Gen writes kernels.go. The Go compiler neither unrolls a loop nor inlines a
// function argument, so each operation needs its own loops, written out.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const blockLanes = 8

// An operation computes a lane of type out from lanes a, b and c of type in.
type operation struct {
	name, typeParams string
	in, out          string // out is "bool" for a comparison
	expr             string
	traits           trait
}

type trait int

const (
	folds    trait = 1 << iota // may be the operation of a Fold
	slow                       // gains nothing from unrolling
	commutes                   // in a and b, as commutes in table.go must agree
)

var operations = []operation{
	{"add", "T number", "T", "T", "a + b", folds | commutes},
	{"sub", "T number", "T", "T", "a - b", 0},
	{"mul", "T number", "T", "T", "a * b", folds | commutes},
	{"minimum", "T number", "T", "T", "min(a, b)", folds | commutes},
	{"maximum", "T number", "T", "T", "max(a, b)", folds | commutes},
	{"minBytes", "T int8 | uint8", "T", "T", "T(min(int32(a), int32(b)))", folds | commutes}, // on bytes themselves, Go would branch
	{"maxBytes", "T int8 | uint8", "T", "T", "T(max(int32(a), int32(b)))", folds | commutes},
	{"div", "T float", "T", "T", "a / b", 0},
	{"divInts", "T integer", "T", "T", "quotient(a, b)", slow},
	{"absInts", "T signed", "T", "T", "max(a, -a)", 0},
	{"shl", "T integer", "T", "T", "a << uint64(b)", 0},
	{"shr", "T integer", "T", "T", "a >> uint64(b)", 0},
	{"dotBytes", "", "int32", "int32", "dot(a, b) + c", slow},
	{"and", "T unsigned", "T", "T", "a & b", folds | commutes},
	{"or", "T unsigned", "T", "T", "a | b", folds | commutes},
	{"xor", "T unsigned", "T", "T", "a ^ b", folds | commutes},
	{"mulAdd", "T float", "T", "T", "T(a*b) + c", commutes}, // the conversion forbids fusing
	{"fma32", "", "float32", "float32", "fusedMulAdd32(a, b, c)", slow | commutes},
	{"fma64", "", "float64", "float64", "math.FMA(a, b, c)", slow | commutes},
	{"minOr", "T float, U unsigned", "T", "U", "choose[U](a < b, a, b)", folds},
	{"maxOr", "T float, U unsigned", "T", "U", "choose[U](a > b, a, b)", folds},
	{"sqrt", "T float", "T", "T", "T(math.Sqrt(float64(a)))", 0},
	{"floor", "T float", "T", "T", "T(math.Floor(float64(a)))", 0},
	{"ceil", "T float", "T", "T", "T(math.Ceil(float64(a)))", 0},
	{"trunc", "T float", "T", "T", "T(math.Trunc(float64(a)))", 0},
	{"round", "T float", "T", "T", "T(math.RoundToEven(float64(a)))", 0},
	{"equal", "T number", "T", "bool", "a == b", commutes},
	{"notEqual", "T number", "T", "bool", "a != b", commutes},
	{"less", "T number", "T", "bool", "a < b", 0},
	{"lessEqual", "T number", "T", "bool", "a <= b", 0},
	{"convert", "T, U number", "T", "U", "U(a)", 0},
	{"wideToFloat32", "T int64 | uint64", "T", "float32", "half.NearestFloat32(a)", slow},
	{"fromFloat16", "", "uint16", "float32", "half.ToFloat32(a)", slow},
	{"toFloat16", "", "float32", "uint16", "half.FromFloat32(a)", slow},
	{"fromBFloat16", "", "uint16", "float32", "half.BrainToFloat32(a)", 0},
	{"toBFloat16", "", "float32", "uint16", "half.BrainFromFloat32(a)", slow},
}

// A combination is several float instructions in one kernel. It has loops only
// for the usual choices of uniform operands, each given as a string of their names.
type combination struct {
	name string
	formula
	uniform []string
}

// Of the combinations that match, the first is taken.
var combinations = []combination{
	{"addTwoSquaredDifferences", mulAdd(sub(a, b), sub(a, b), mulAdd(sub(c, d), sub(c, d), e)), []string{"ac", "bd"}},
	{"addSquaredDifference", mulAdd(sub(a, b), sub(a, b), c), []string{"", "a", "b"}},
	{"addScaledDifference", mulAdd(sub(a, b), c, d), []string{"", "a", "b", "bc"}},
	{"addTwoProducts", mulAdd(a, b, mulAdd(c, d, e)), []string{"", "bd"}},
	{"squaredDifference", mul(sub(a, b), sub(a, b)), []string{"", "a", "b"}},
	{"scaledDifference", mul(sub(a, b), c), []string{"", "b", "bc"}},
	{"scaledSum", mul(add(a, b), c), []string{"", "b", "c", "bc"}},
	{"productOfThree", mul(mul(a, b), c), []string{"", "b", "c"}},
	{"sumOfFour", add(add(add(a, b), c), d), []string{""}},
	{"sumOfThree", add(add(a, b), c), []string{"", "b", "c"}},
	{"overRootOfSum", div(a, sqrt(add(b, c))), []string{"ac"}},
	{"overRoot", div(a, sqrt(b)), []string{"", "a"}},
}

// A formula is an expression in Go, and the pattern of instructions that it stands for.
type formula struct{ expr, pattern string }

var (
	a, b, c, d, e = leaf(0), leaf(1), leaf(2), leaf(3), leaf(4)

	add    = instruction("Add", "(%s + %s)")
	sub    = instruction("Sub", "(%s - %s)")
	mul    = instruction("Mul", "T(%s * %s)")
	div    = instruction("Div", "T(%s / %s)")
	mulAdd = instruction("MulAdd", "(T(%s*%s) + %s)")
	sqrt   = instruction("Sqrt", "T(math.Sqrt(float64(%s)))")
)

func leaf(i int) formula { return formula{string(rune('a' + i)), fmt.Sprintf("{operand: %d}", i)} }

func instruction(op, expr string) func(...formula) formula {
	return func(args ...formula) formula {
		var exprs []any
		var patterns []string
		for _, arg := range args {
			exprs, patterns = append(exprs, arg.expr), append(patterns, arg.pattern)
		}
		return formula{fmt.Sprintf(expr, exprs...), fmt.Sprintf("{op: ir.%s, args: []pattern{%s}}", op, strings.Join(patterns, ", "))}
	}
}

// forms returns the choices of uniform operands as bits.
func (c combination) forms() (forms []int) {
	for _, names := range c.uniform {
		form := 0
		for _, name := range names {
			form |= 1 << (name - 'a')
		}
		forms = append(forms, form)
	}
	return forms
}

var (
	operand = regexp.MustCompile(`\b[a-e]\b`)
	source  bytes.Buffer
)

func line(format string, args ...any) { fmt.Fprintf(&source, format+"\n", args...) }

func main() {
	line("// Code generated by gen.go. DO NOT EDIT.\n\npackage portable\n")
	line("import (\n%q\n\n%q\n%q\n)", "math", "github.com/weft-tensor/weft/codegen/internal/ir", "github.com/weft-tensor/weft/internal/half")
	line("var combinations = []combination{")
	for _, c := range combinations {
		name := strings.ToUpper(c.name[:1]) + c.name[1:]
		forms := strings.TrimPrefix(fmt.Sprintf("%#v", c.forms()), "[]int")
		line("{%q, floats(%s[float32], %[2]s[float64]), []form%s,\npattern%s},", name, c.name, forms, c.pattern)
	}
	line("}")
	for _, op := range operations {
		op.kernel(op.forms())
	}
	for _, c := range combinations {
		operation{c.name, "T float", "T", "T", c.expr, 0}.kernel(c.forms())
	}
	text, err := format.Source(source.Bytes())
	if err == nil {
		err = os.WriteFile("kernels.go", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (op operation) operands() []string {
	return slices.Compact(slices.Sorted(slices.Values(operand.FindAllString(op.expr, -1))))
}

// forms returns every choice of uniform operands that the compiler can ask for.
func (op operation) forms() (forms []int) {
	for form := range 1 << len(op.operands()) {
		if op.traits&commutes == 0 || form&0b11 != 0b01 {
			forms = append(forms, form)
		}
	}
	return forms
}

// kernel writes a function with a case for each of the forms.
func (op operation) kernel(forms []int) {
	if op.typeParams != "" {
		op.name += "[" + op.typeParams + "]"
	}
	line("\nfunc %s(s *step, f frame) {\nswitch s.uniform {", op.name)
	for _, form := range forms {
		line("case %#b:", form)
		var vectors []string
		for i, name := range op.operands() {
			if form>>i&1 == 1 {
				line("%s := *scalar[%s](f, s.%[1]s)", name, op.in)
			} else {
				vectors = append(vectors, name)
			}
		}
		switch {
		case len(vectors) > 0:
			op.loop(vectors)
		case op.out == "bool":
			line("f.set(s.dst, -bit(%s), int(s.lanes))", op.expr)
		default:
			line("*scalar[%s](f, s.dst) = %s", op.out, op.expr)
		}
	}
	if op.traits&folds != 0 {
		op.fold()
	}
	line("}\n}")
}

func (op operation) loop(vectors []string) {
	var counts []string
	for _, name := range vectors {
		line("%s := f.vector(s.%[1]s)", name)
		counts = append(counts, "f.lanes(s."+name+")")
	}
	if op.in != op.out && op.out != "bool" {
		counts = append(counts, "int(s.lanes)")
	}
	line("n := min(%s)", strings.Join(counts, ", "))
	if op.out == "bool" {
		line("var mask uint64")
	} else {
		line("dst := f.define(s.dst, n)")
	}
	line("for i := 0; i < n; i += blockLanes {")
	for _, name := range vectors {
		line("%s := block[%s](%[1]s, i)", name, op.in)
	}
	lane := func(index string) string {
		return operand.ReplaceAllStringFunc(op.expr, func(name string) string {
			if slices.Contains(vectors, name) {
				return name + "[" + index + "]"
			}
			return name
		})
	}
	if op.out == "bool" {
		line("bits := bit(%s)", lane(strconv.Itoa(blockLanes-1)))
		for k := blockLanes - 2; k >= 0; k-- {
			line("bits = 2*bits + bit(%s)", lane(strconv.Itoa(k)))
		}
		line("mask |= bits << (i & 63)\n}\nf.set(s.dst, mask, n)")
		return
	}
	line("dst := block[%s](dst, i)", op.out)
	if op.traits&slow != 0 {
		line("for k := range min(blockLanes, n-i) {\ndst[k] = %s\n}", lane("k"))
	} else {
		for k := range blockLanes {
			line("dst[%d] = %s", k, lane(strconv.Itoa(k)))
		}
	}
	line("}")
}

// fold halves the lanes until one is left, in the order that shuffles would.
func (op operation) fold() {
	line(`case folded:
		from, to := f.vector(s.a), f.define(s.b, 0)
		for n := int(s.imm) / 2; n > 0; n, from = n/2, to {
			for i := range n {
				a, b := *element[%s](from, i), *element[%[1]s](from, i+n)
				*element[%s](to, i) = %s
			}
		}
		*scalar[%[1]s](f, s.dst) = *(*%[1]s)(from)`, op.in, op.out, op.expr)
}
