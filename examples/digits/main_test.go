package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
)

func TestEveryTargetGetsNumPysCount(t *testing.T) {
	for _, target := range weft.Targets() {
		t.Run(target, func(t *testing.T) {
			t.Setenv("WEFT_TARGET", target)
			var out strings.Builder
			require.NoError(t, run(t.Context(), &out))
			require.Contains(t, out.String(), "target:   "+target+"\ncorrect:  767 of 797\n")
		})
	}
}
