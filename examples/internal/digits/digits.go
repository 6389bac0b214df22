// Package digits holds 1,797 handwritten digits of 8 by 8 pixels, from "Optical
// Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, UCI Machine
// Learning Repository.
package digits

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
)

// Pixels is the number of counts, from 0 to 16, in one image.
const Pixels = 64

//go:embed digits.csv
var table string

// A Set is images, one after another, and the digit that each shows.
type Set struct {
	Images []float32
	Labels []int32
}

// Load returns the first n digits and the rest.
func Load(n int) (first, rest Set, err error) {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		return first, rest, err
	}
	for i, row := range rows {
		set := &first
		if i >= n {
			set = &rest
		}
		for column, field := range row {
			value, err := strconv.Atoi(field)
			if err != nil {
				return first, rest, fmt.Errorf("digits.csv, line %d: %w", i+1, err)
			}
			if column < Pixels {
				set.Images = append(set.Images, float32(value))
			} else {
				set.Labels = append(set.Labels, int32(value))
			}
		}
	}
	return first, rest, nil
}
