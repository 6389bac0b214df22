package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A record is what testdata/record.py found in Python. Its score is against the first text.
type record struct {
	Text  string
	IDs   []int
	Score float32
}

func golden(t *testing.T) (records []record) {
	data, err := os.ReadFile("testdata/golden.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &records))
	require.NotEmpty(t, records)
	return records
}

func checkIDs(t *testing.T, tokenizer tokenizer) {
	for _, r := range golden(t) {
		assert.Equal(t, r.IDs, tokenizer.encode(r.Text), "%.60q", r.Text)
	}
}

func TestIDsArePythons(t *testing.T) {
	tokenizer, err := loadTokenizer("testdata/tokenizer.json")
	require.NoError(t, err)
	checkIDs(t, tokenizer)
}

func TestWithTheModel(t *testing.T) {
	model := os.Getenv("WEFT_EMBED_MODEL")
	if model == "" {
		t.Skip("set WEFT_EMBED_MODEL to Xenova/all-MiniLM-L6-v2, or to a folder with its files")
	}
	s, err := newSearcher(t.Context(), model)
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.program.Close()) }()
	checkIDs(t, s.tokenizer)

	var texts []string
	var want []float32
	for _, r := range golden(t) {
		texts, want = append(texts, r.Text), append(want, r.Score)
	}
	scores, _, err := s.search(t.Context(), texts[0], texts)
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, scores, 1e-5, "padding in a batch must not change a score")

	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, model, []string{"Will it rain tomorrow?"}))
	assert.Regexp(t, `^Will it rain tomorrow\?\n +0\.\d\d  Heavy showers`, out.String())
}
