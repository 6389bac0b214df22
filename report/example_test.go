package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/report"
)

func ExampleWrite() {
	g := graph.New()
	ops.Input[float32](g, "x", 64, 100).Softmax(-1).Output("y")

	var page strings.Builder // or a file, to open in a browser
	options := report.Options{Title: "softmax", Inputs: weft.Arrays{"x": graph.Zeros(graph.Float32, 64, 100)}}
	if err := report.Write(context.Background(), &page, g, options); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "<h1>softmax</h1>"))
	// Output: true
}
