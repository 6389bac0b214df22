package npy_test

import (
	"fmt"
	"log"

	"github.com/weft-tensor/weft/formats/npy"
)

func ExampleReadArchive() {
	arrays, err := npy.ReadArchive("testdata/compressed.npz")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(arrays["vector"], arrays["vector"].DType())
	// Output: [0 1 2] int64
}
