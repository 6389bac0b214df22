package gguf

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/weft-tensor/weft/graph"
)

// Metadata holds a file's values by key. Read them with Get, Int or Float.
type Metadata map[string]Value

// A Value is a number, a bool, a string or a slice of those, of the type that the file gave it.
type Value struct{ held any }

// String prints v, with only the start of a long slice.
func (v Value) String() string {
	const shown = 8
	if list := reflect.ValueOf(v.held); list.Kind() == reflect.Slice && list.Len() > shown {
		return fmt.Sprintf("%v and %d more", list.Slice(0, shown), list.Len()-shown)
	}
	return fmt.Sprint(v.held)
}

// Held lists the types that a Value can hold.
type Held interface {
	bool | string | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64 |
		[]bool | []string | []int8 | []int16 | []int32 | []int64 | []uint8 | []uint16 | []uint32 | []uint64 | []float32 | []float64
}

// ErrNoKey is the cause of the error for a key that the metadata lacks.
var ErrNoKey = errors.New("the metadata has no key")

// Get returns the value of a key, which must be exactly a T.
func Get[T Held](m Metadata, key string) (T, error) {
	value, ok := m[key].held.(T)
	if !ok {
		return value, m.mismatch(key, fmt.Sprintf("%T", value))
	}
	return value, nil
}

// Int returns the value of a key that is an integer of any width, since writers differ in that.
func (m Metadata) Int(key string) (int, error) {
	switch v := reflect.ValueOf(m[key].held); {
	case v.CanInt() && int64(int(v.Int())) == v.Int():
		return int(v.Int()), nil
	case v.CanUint() && v.Uint() <= math.MaxInt:
		return int(v.Uint()), nil
	}
	return 0, m.mismatch(key, "an integer that fits an int")
}

// Float returns the value of a key that is a float32 or a float64.
func (m Metadata) Float(key string) (float64, error) {
	if v := reflect.ValueOf(m[key].held); v.CanFloat() {
		return v.Float(), nil
	}
	return 0, m.mismatch(key, "a float")
}

func (m Metadata) mismatch(key, want string) error {
	if v, found := m[key]; found {
		return &graph.Error{Err: fmt.Errorf("the metadata's %q is %T, not %s", key, v.held, want)}
	}
	return &graph.Error{Err: fmt.Errorf("%w %q", ErrNoKey, key)}
}
