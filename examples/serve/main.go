// Serve labels handwritten digits over HTTP. All requests share one program, whatever their batch sizes.
//
//	go run ./examples/serve &
//	curl localhost:8080/sample | curl -d @- localhost:8080/classify
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/examples/internal/digits"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

const (
	largestBody = 8 << 20
	memoryLimit = 256 << 20 // for all requests together: those that do not fit wait their turn
	patience    = 5 * time.Second
)

func main() {
	address := flag.String("listen", "localhost:8080", "the address to listen on")
	flag.Parse()
	handler, err := newHandler()
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", *address)
	log.Fatal((&http.Server{Addr: *address, Handler: handler, ReadTimeout: patience}).ListenAndServe())
}

func newHandler() (http.Handler, error) {
	known, unknown, err := digits.Load(1000)
	if err != nil {
		return nil, err
	}
	g := graph.New()
	queries := ops.Input[float32](g, "images", shape.Sym("batch"), digits.Pixels)
	distances := queries.Unsqueeze(1).Sub(ops.Const(g, known.Images, len(known.Labels), digits.Pixels)).Square().Sum(2)
	ops.Const(g, known.Labels).Take(0, distances.ArgMin(1)).Output("labels")
	program, err := weft.Compile(g, weft.MemoryLimit(memoryLimit))
	if err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /sample", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, slices.Collect(slices.Chunk(unknown.Images, digits.Pixels))[:5])
	})
	mux.HandleFunc("POST /classify", func(w http.ResponseWriter, r *http.Request) {
		images, err := readImages(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if labels, err := classify(r.Context(), program, images); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			reply(w, labels)
		}
	})
	return mux, nil
}

// classify gives up when the client does, or when it has taken too long.
func classify(ctx context.Context, program *weft.Program, images graph.Array) ([]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := program.Run(ctx, weft.Arrays{"images": images})
	if err != nil {
		return nil, err
	}
	return graph.Data[int32](out["labels"])
}

func readImages(w http.ResponseWriter, r *http.Request) (graph.Array, error) {
	var images [][]float32
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestBody)).Decode(&images); err != nil {
		return graph.Array{}, fmt.Errorf("the body must be a JSON list of images: %w", err)
	}
	for i, image := range images {
		if len(image) != digits.Pixels {
			return graph.Array{}, fmt.Errorf("image %d has %d pixels, not %d", i, len(image), digits.Pixels)
		}
	}
	return graph.ArrayOf(slices.Concat(images...), len(images), digits.Pixels), nil
}

func reply[T any](w http.ResponseWriter, list []T) {
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(list); err != nil {
		log.Print(err)
	}
}
