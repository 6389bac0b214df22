package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/examples/internal/digits"
)

func ask(t *testing.T, method, path, body string) (status int, answer string) {
	handler, err := shared()
	assert.NoError(t, err)
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)))
	return recorder.Code, recorder.Body.String()
}

var shared = sync.OnceValues(newHandler)

func TestConcurrentBatchesGetNumPysCount(t *testing.T) {
	_, unknown, err := digits.Load(1000)
	require.NoError(t, err)
	images := slices.Collect(slices.Chunk(unknown.Images, digits.Pixels))
	var right atomic.Int64
	var clients sync.WaitGroup
	for first, size := 0, 0; first < len(images); first, size = first+size, size+1 {
		body, err := json.Marshal(images[first:min(first+size, len(images))])
		require.NoError(t, err)
		clients.Go(func() {
			var labels []int32
			_, answer := ask(t, "POST", "/classify", string(body))
			assert.NoError(t, json.Unmarshal([]byte(answer), &labels), answer)
			for i, label := range labels {
				if label == unknown.Labels[first+i] {
					right.Add(1)
				}
			}
		})
	}
	clients.Wait()
	assert.EqualValues(t, 767, right.Load())
}

func TestAnswers(t *testing.T) {
	_, sample := ask(t, "GET", "/sample", "")
	for _, c := range []struct {
		body, answer string
		status       int
	}{
		{sample, "[1,4,0,5,3]", http.StatusOK},
		{"[]", "[]", http.StatusOK},
		{"[[1,2]]", "image 0 has 2 pixels, not 64", http.StatusBadRequest},
		{"seven", "must be a JSON list", http.StatusBadRequest},
		{strings.Repeat(" ", largestBody+1), "too large", http.StatusBadRequest},
	} {
		status, answer := ask(t, "POST", "/classify", c.body)
		assert.Equal(t, c.status, status)
		assert.Contains(t, answer, c.answer)
	}
}
