//go:build offline

package hub

import (
	"context"
	"errors"
	"io"
)

func download(context.Context, string, string, io.Writer) (string, error) {
	return "", errors.New("this program was built with the tag offline")
}
