package text

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/text/tokenizer"
)

const tinyEncoders = "testdata/encoders/"

// answers are what testdata/encoders/record.py found in Python.
type answers struct {
	Texts  []string
	Pairs  []Pair
	Models []struct {
		Name, Task string
		Values     [][]float32
		Labels     []string
		Entities   [][]Entity
	}
}

func TestTinyEncodersAnswerAsPythonDoes(t *testing.T) {
	checkAnswers(t, tinyEncoders+"answers.json", tinyEncoders, 1e-5)
}

func TestPretrainedEncodersAnswerAsPythonDoes(t *testing.T) {
	path := os.Getenv("WEFT_TEXT_ANSWERS")
	if path == "" {
		t.Skip("set WEFT_TEXT_ANSWERS to what `record.py --pretrained` printed")
	}
	checkAnswers(t, path, "", 1e-4)
}

// opened is for a call that opens a model, which it closes when the test ends.
func opened[M interface{ Close() error }](model M, err error) func(testing.TB) M {
	return func(t testing.TB) M {
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, model.Close()) })
		return model
	}
}

func checkAnswers(t *testing.T, path, folder string, tolerance float64) {
	var want answers
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	require.NotEmpty(t, want.Models)
	isLong := func(texts ...string) bool { return len(strings.Join(texts, "")) > 1000 }
	for _, m := range want.Models {
		t.Run(m.Name, func(t *testing.T) {
			ctx, name := t.Context(), folder+m.Name
			var got [][]float32
			switch m.Task {
			case "embed":
				embeddings, err := opened(OpenEmbedder(ctx, name))(t).Embed(ctx, want.Texts)
				require.NoError(t, err)
				for _, e := range embeddings {
					got = append(got, e.Vector)
				}
				assert.True(t, embeddings[5].Truncated)
				assert.False(t, embeddings[0].Truncated)
			case "rerank":
				scores, err := opened(OpenReranker(ctx, name))(t).Score(ctx, want.Pairs)
				require.NoError(t, err)
				for i, s := range scores {
					got = append(got, []float32{s.Score})
					assert.Equal(t, isLong(want.Pairs[i].First, want.Pairs[i].Second), s.Truncated)
				}
			case "classify":
				model := opened(OpenClassifier(ctx, name))(t)
				ofTexts, err := model.Classify(ctx, want.Texts)
				require.NoError(t, err)
				ofPairs, err := model.ClassifyPairs(ctx, want.Pairs)
				require.NoError(t, err)
				for i, c := range slices.Concat(ofTexts, ofPairs) {
					got = append(got, c.Scores)
					assert.Equal(t, m.Labels[i], c.Label)
					assert.Equal(t, c.Scores[slices.Index(model.Labels(), c.Label)], c.Score)
				}
			case "recognize":
				found, err := opened(OpenRecognizer(ctx, name))(t).Recognize(ctx, want.Texts[:len(m.Entities)])
				require.NoError(t, err)
				for i, entities := range m.Entities {
					require.Len(t, found[i].Entities, len(entities), "%q: %v", want.Texts[i], found[i])
					for j, e := range entities {
						got, m.Values = append(got, []float32{found[i].Entities[j].Score}), append(m.Values, []float32{e.Score})
						assert.Equal(t, Entity{e.Label, want.Texts[i][e.Start:e.End], e.Start, e.End, got[len(got)-1][0]}, found[i].Entities[j])
					}
				}
			}
			require.NotEmpty(t, got)
			require.Len(t, got, len(m.Values))
			worst := 0.0
			for i, values := range m.Values {
				require.Len(t, got[i], len(values))
				for j := range values {
					worst = max(worst, math.Abs(float64(values[j]-got[i][j])))
				}
			}
			t.Logf("the largest difference is %.1e", worst)
			assert.LessOrEqual(t, worst, tolerance)
		})
	}
}

func TestAnEmbedderServesManyCallers(t *testing.T) {
	ctx := t.Context()
	model := opened(OpenEmbedder(ctx, tinyEncoders+"bert-embedder"))(t)
	var texts []string
	for i := range 150 {
		texts = append(texts, strings.Repeat(string(rune('a'+i%26))+" ", i*7%50))
	}
	together, err := model.EmbedAs(ctx, "query", texts)
	require.NoError(t, err)
	var callers sync.WaitGroup
	for i := range texts {
		callers.Go(func() {
			if alone, err := model.EmbedAfter(ctx, "query: ", texts[i:i+1]); assert.NoError(t, err) {
				assert.InDeltaSlice(t, together[i].Vector, alone[0].Vector, 1e-5)
			}
		})
	}
	callers.Wait()

	none, err := model.Embed(ctx, nil)
	assert.NoError(t, err)
	assert.Empty(t, none)
	_, err = model.EmbedAs(ctx, "passage", texts)
	assert.ErrorContains(t, err, `no prompt named "passage"; it has ["document" "query"]`)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = model.Embed(cancelled, texts)
	assert.ErrorIs(t, err, context.Canceled)
	require.NoError(t, model.Close())
	_, err = model.Embed(ctx, texts)
	assert.ErrorIs(t, err, weft.ErrClosed)
}

// An edit replaces the first occurrence of a string in a model's file.
type edit struct{ file, old, new string }

func editedEmbedder(t *testing.T, edits ...edit) string {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(tinyEncoders+"bert-embedder")))
	for _, e := range edits {
		path := filepath.Join(folder, e.file)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Contains(t, string(text), e.old)
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), e.old, e.new, 1)), 0o666))
	}
	return folder
}

func TestPoolingLeavesOutThePromptAsItWasLowerCased(t *testing.T) {
	model := opened(OpenEmbedder(t.Context(), editedEmbedder(t,
		edit{"tokenizer.json", `"lowercase":true`, `"lowercase":false`},
		edit{"sentence_bert_config.json", "{", `{"do_lower_case": true, `})))(t)
	want, err := model.EmbedAfter(t.Context(), "find ", []string{"a text"})
	require.NoError(t, err)
	got, err := model.EmbedAfter(t.Context(), "FIND ", []string{"a text"})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestABadOptionIsNamedBeforeAnyFileIsRead(t *testing.T) {
	for want, option := range map[string]Option{"Threads(-1)": Threads(-1), "MaxTokens(-1)": MaxTokens(-1), "Quantize(3)": Quantize(3)} {
		_, err := OpenEmbedder(t.Context(), t.TempDir(), option)
		assert.ErrorContains(t, err, want)
		_, err = OpenGenerator(t.Context(), t.TempDir(), option)
		assert.ErrorContains(t, err, want)
	}
	_, err := OpenReranker(t.Context(), t.TempDir(), Quantize(8))
	assert.ErrorContains(t, err, "Quantize is only for a Generator")
}

func TestWhatAnEncoderCannotDoIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"config.json", `"bert"`, `"deberta"`, `model_type "deberta"`},
		{"config.json", `"gelu"`, `"mish"`, `activation "mish"`},
		{"config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 2000000000`, `no parameter "encoder.layer.2.`},
		{"config.json", `"num_attention_heads": 2`, `"num_attention_heads": 5`, "5"},
		{"config.json", `"num_attention_heads": 2`, `"num_attention_heads": -2`, "-2"},
		{"modules.json", "models.Dense", "models.LSTM", "is a sentence_transformers.models.LSTM"},
		{"1_Pooling/config.json", `"max"`, `"median"`, `pooling mode "median"`},
		{"2_Dense/config.json", "Tanh", "Mish", "activation torch.nn.modules.activation.Mish"},
	} {
		folder := editedEmbedder(t, edit{c.file, c.old, c.new})
		_, err := OpenEmbedder(t.Context(), folder)
		if assert.Error(t, err, c.new) {
			assert.Contains(t, strings.ReplaceAll(err.Error(), folder, ""), c.want)
		}
	}
	_, err := OpenClassifier(t.Context(), tinyEncoders+"bert-recognizer")
	assert.ErrorContains(t, err, "is a BertForTokenClassification, and this task needs a model ForSequenceClassification")
	_, err = OpenReranker(t.Context(), tinyEncoders+"distilbert-classifier")
	assert.ErrorContains(t, err, "has 3 labels")
	_, err = OpenEmbedder(t.Context(), tinyEncoders+"electra-classifier")
	assert.ErrorContains(t, err, `no output "last_hidden_state"`)
	_, err = OpenEmbedder(t.Context(), tinyEncoders+"mpnet-embedder", MaxTokens(161))
	assert.ErrorContains(t, err, "more than the 160")
	_, err = OpenEmbedder(t.Context(), tinyEncoders+"mpnet-embedder", MaxTokens(2))
	assert.ErrorContains(t, err, "no room for text")
}

func TestEntitiesEndAtPunctuationAndAtTheirLastTag(t *testing.T) {
	const text = "in New York, Oslo Bergen"
	tags := []string{"O", "B-LOC", "E-LOC", "S-LOC", "LOC"}
	spans := []tokenizer.Span{{Text: -1}, {End: 2}, {Start: 2, End: 6, Word: 1}, {Start: 6, End: 9, Word: 2}, {Start: 9, End: 11, Word: 2},
		{Start: 11, End: 12, Word: 2}, {Start: 12, End: 17, Word: 3}, {Start: 17, End: 24, Word: 4}}
	probabilities := make([]float32, len(spans)*len(tags))
	for token, tag := range []int{1, 0, 1, 2, 0, 0, 3, 4} {
		probabilities[token*len(tags)+tag] = float32(token) / 8
	}
	assert.Equal(t, []Entity{{"LOC", "New York", 3, 11, 2.5 / 8}, {"LOC", "Oslo", 13, 17, 6. / 8}, {"LOC", "Bergen", 18, 24, 7. / 8}},
		entities(text, words(text, spans), tags, probabilities))
}
