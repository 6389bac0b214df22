// Digits labels handwritten digits by their nearest neighbour. It prints the
// optimised program, and times it beside the same job as plain Go loops.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/examples/internal/digits"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// nearestNeighbour reads as if it made a [queries,known,pixels] tensor. It never does.
func nearestNeighbour(known, queries int) *graph.Graph {
	g := graph.New()
	images := ops.Input[float32](g, "images", known, digits.Pixels)
	labels := ops.Input[int32](g, "labels", known)
	query := ops.Input[float32](g, "queries", queries, digits.Pixels)

	distances := query.Unsqueeze(1).Sub(images).Square().Sum(2)
	labels.Take(0, distances.ArgMin(1)).Output("guesses")
	return g
}

func plainLoops(known digits.Set, queries []float32, guesses []int32) {
	for q := range guesses {
		query, least := queries[q*digits.Pixels:][:digits.Pixels], float32(math.Inf(1))
		for k, label := range known.Labels {
			var distance float32
			for p, pixel := range known.Images[k*digits.Pixels:][:digits.Pixels] {
				distance += (query[p] - pixel) * (query[p] - pixel)
			}
			if distance < least {
				least, guesses[q] = distance, label
			}
		}
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	known, unknown, err := digits.Load(1000)
	if err != nil {
		return err
	}
	k, n := len(known.Labels), len(unknown.Labels)

	start := time.Now()
	program, err := weft.Compile(nearestNeighbour(k, n))
	if err != nil {
		return err
	}
	compiling := time.Since(start)
	defer func() { err = errors.Join(err, program.Close()) }()

	guesses, plainGuesses := make([]int32, n), make([]int32, n)
	call, err := program.Bind(weft.Arrays{
		"images":  graph.ArrayOf(known.Images, k, digits.Pixels),
		"labels":  graph.ArrayOf(known.Labels, k),
		"queries": graph.ArrayOf(unknown.Images, n, digits.Pixels),
	}, weft.Arrays{"guesses": graph.ArrayOf(guesses, n)})
	if err != nil {
		return err
	}
	defer call.Close()

	compiled := medianTime(func() { err = errors.Join(err, call.Run(ctx)) })
	plain := medianTime(func() { plainLoops(known, unknown.Images, plainGuesses) })
	if err != nil {
		return err
	}
	if !slices.Equal(guesses, plainGuesses) {
		return errors.New("the program and the plain loops disagree")
	}
	right := 0
	for i, guess := range guesses {
		if guess == unknown.Labels[i] {
			right++
		}
	}
	_, err = fmt.Fprintf(out, "%v\ntarget:   %s\ncorrect:  %d of %d\ncompile:  %v\nrun:      %v\nplain Go: %v (%.1f times as long)\n",
		program, program.Target(), right, n, compiling.Round(time.Microsecond),
		compiled.Round(time.Microsecond), plain.Round(time.Microsecond), float64(plain)/float64(compiled))
	return err
}

func medianTime(job func()) time.Duration {
	times := make([]time.Duration, 11)
	for i := range times {
		start := time.Now()
		job()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2]
}
