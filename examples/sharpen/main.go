// Sharpen applies an unsharp mask to the right half of a picture, where it lies in memory.
//
//	go run ./examples/sharpen photo.jpg compared.png
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/jpeg"
	"image/png"
	"log"
	"os"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: sharpen IN.png|IN.jpg OUT.png")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

// unsharpMask serves pictures of any size.
func unsharpMask() *graph.Graph {
	g := graph.New()
	x := ops.Input[uint8](g, "pixels", shape.Sym("height"), shape.Sym("width"), 4).Cast(graph.Float32)
	bell := ops.Const(g, []float32{1, 4, 6, 4, 1}).Div(16)
	blurred := x
	for axis := range 2 {
		blurred = blurred.PadEdge(axis, 2, 2).Windows(axis, 5, 1, 1).Mul(bell).Sum(-1)
	}
	x.Add(x.Sub(blurred)).Round().Cast(graph.Uint8).Output("pixels") // the cast saturates
	return g
}

// sharpen reads and overwrites the picture's own pixels, whose rows need not be next to each other.
func sharpen(ctx context.Context, program *weft.Program, picture *image.NRGBA) error {
	size := picture.Rect.Size()
	pixels := weft.Arrays{"pixels": graph.Strided(picture.Pix, 0, []int{size.Y, size.X, 4}, []int{picture.Stride, 4, 1})}
	_, err := program.RunInto(ctx, pixels, pixels)
	return err
}

func run(ctx context.Context, from, to string) (err error) {
	encoded, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	decoded, _, err := image.Decode(bytes.NewReader(encoded))
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	picture := image.NewNRGBA(decoded.Bounds())
	draw.Draw(picture, picture.Rect, decoded, picture.Rect.Min, draw.Src)

	program, err := weft.Compile(unsharpMask())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	half := picture.Rect
	half.Min.X += half.Dx() / 2
	if err := sharpen(ctx, program, picture.SubImage(half).(*image.NRGBA)); err != nil {
		return err
	}

	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(to, file.Bytes(), 0o644)
}
