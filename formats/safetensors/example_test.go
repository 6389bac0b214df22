package safetensors_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/graph"
)

func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is temporary

	weights := map[string]graph.Array{"bias": graph.ArrayOf([]float32{1, 2, 3})}
	if err := safetensors.Write(filepath.Join(folder, "model.safetensors"), weights, map[string]string{"step": "100"}); err != nil {
		log.Fatal(err)
	}
	f, err := safetensors.Open(folder)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Arrays["bias"], f.Metadata["step"])
	// Output: [1. 2. 3.] 100
}
