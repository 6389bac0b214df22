package shape

import (
	"fmt"
	"strconv"
	"strings"
)

// String prints d as a formula. Variables are i0, i1 and so on. For a formula of thousands of atoms, it prints only the symbols.
func (d Dim) String() string {
	if d.weight() > heavy*heavy {
		return fmt.Sprintf("formula%v", Symbols(d))
	}
	var text strings.Builder
	for coef, atoms := range d.Terms() {
		var factors []string
		if coef < 0 {
			text.WriteByte('-')
		} else if text.Len() > 0 {
			text.WriteByte('+')
		}
		if coef != 1 && coef != -1 || len(atoms) == 0 {
			factors = append(factors, strconv.Itoa(max(coef, -coef)))
		}
		for _, a := range atoms {
			if a.isDivision() && (coef != 1 || len(atoms) > 1) {
				factors = append(factors, "("+a.String()+")")
			} else {
				factors = append(factors, a.String())
			}
		}
		text.WriteString(strings.Join(factors, "*"))
	}
	if text.Len() == 0 {
		return "0"
	}
	return text.String()
}

// GoString prints d as String does, so that structural dumps stay readable.
func (d Dim) GoString() string { return d.String() }

func (a Atom) isDivision() bool { return a.Kind == Quotient || a.Kind == Remainder }

// String prints a as a formula.
func (a Atom) String() string {
	operand := func(d Dim) string {
		if inner, ok := d.Atom(); ok && !inner.isDivision() || isNil(d.terms) {
			return d.String()
		}
		return "(" + d.String() + ")"
	}
	switch a.Kind {
	case Symbol:
		return a.Name
	case Variable:
		return "i" + strconv.Itoa(a.ID)
	case Quotient:
		return operand(a.A) + "/" + operand(a.B)
	case Remainder:
		return operand(a.A) + "%" + operand(a.B)
	case Least:
		return fmt.Sprintf("min(%v,%v)", a.A, a.B)
	case Stretched:
		return fmt.Sprintf("broadcast(%v,%v)", a.A, a.B)
	case Float:
		return a.floatString()
	}
	return fmt.Sprintf("max(%v,%v)", a.A, a.B)
}
