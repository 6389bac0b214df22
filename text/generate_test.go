package text

import (
	"context"
	"encoding/json"
	"fmt"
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
	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/textfile"
)

const tinyDecoders = "testdata/decoders/"

// A continuation is what testdata/decoders/reference.py records of transformers.
type continuation struct {
	Prompt      string
	IDs, Greedy []int32
	First       []float32 // the logits that chose the first greedy token, in float32
	Last        []float32 // and the last, in float64
	Chosen      []float32 // the logit of each greedy token, in float64
	Rounding    float32   // the most that transformers' float32 logits differ from its float64 ones
	Perplexity  float64
}

func continuationOf(t *testing.T, path string) (want continuation) {
	t.Helper()
	if filepath.Ext(path) == ".gguf" {
		path = filepath.Dir(path)
	}
	text, err := os.ReadFile(filepath.Join(path, "reference.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &want))
	return want
}

func generatorOf(t *testing.T, path string, options ...Option) *Generator {
	t.Helper()
	return opened(OpenGenerator(t.Context(), path, options...))(t)
}

// editedDecoder returns a copy of a tiny model, with some keys of its JSON files replaced. Names and changes alternate.
func editedDecoder(t *testing.T, model string, edits ...string) string {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(tinyDecoders+model)))
	for edit := range slices.Chunk(edits, 2) {
		path, keys := filepath.Join(folder, edit[0]), map[string]json.RawMessage{}
		if text, err := os.ReadFile(path); err == nil {
			require.NoError(t, json.Unmarshal(text, &keys))
		}
		require.NoError(t, json.Unmarshal([]byte(edit[1]), &keys))
		text, err := json.Marshal(keys)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, text, 0o600))
	}
	return folder
}

func logitsAfter(t *testing.T, s *Session, ids ...[]int32) []float32 {
	t.Helper()
	logits, err := s.Logits(t.Context(), slices.Concat(ids...))
	assert.NoError(t, err)
	return slices.Clone(logits)
}

const logitTolerance = 1e-3

func assertLogits(t *testing.T, limit float32, want, got []float32) (worst float32) {
	t.Helper()
	if assert.Len(t, got, len(want)) {
		for i := range want {
			worst = max(worst, got[i]-want[i], want[i]-got[i]) // max keeps a NaN
		}
	}
	assert.True(t, worst <= limit, "the logits differ by %.2g, over the limit of %.2g", worst, limit)
	return worst
}

func generated(t *testing.T, s *Session, r Request) (ids []int32, text string, end End) {
	t.Helper()
	for token, err := range s.Generate(t.Context(), r) {
		assert.NoError(t, err)
		assert.Empty(t, end, "a token follows the last")
		ids, text, end = append(ids, token.ID), text+token.Text, token.End
	}
	return ids, text, end
}

func ferryPerplexity(t *testing.T, g *Generator) float64 {
	t.Helper()
	story, err := textfile.Read("../examples/generate/testdata/ferry.txt")
	require.NoError(t, err)
	value, _, err := g.Perplexity(t.Context(), story)
	require.NoError(t, err)
	return value
}

func matchTransformers(t *testing.T, path string) *Generator {
	g, want := generatorOf(t, path), continuationOf(t, path)
	ids, err := g.encode(Request{Prompt: want.Prompt}, true)
	require.NoError(t, err)
	require.Equal(t, want.IDs, ids)
	s := g.NewSession()
	first := assertLogits(t, logitTolerance, want.First, logitsAfter(t, s, ids))
	var logits, chosen []float32
	for i, id := range want.Greedy {
		logits = logitsAfter(t, s, ids, want.Greedy[:i])
		require.Equal(t, id, int32(likeliest(logits)))
		chosen = append(chosen, logits[id])
	}
	// Where transformers' own float32 misses the tolerance, as it does for GPT-2, Weft must be no worse.
	limit := max(logitTolerance, want.Rounding)
	later := max(assertLogits(t, limit, want.Last, logits), assertLogits(t, limit, want.Chosen, chosen))
	t.Logf("the first logits differ by %.2g, and later ones by %.2g, where transformers' own do by %.2g", first, later, want.Rounding)
	assert.InEpsilon(t, want.Perplexity, ferryPerplexity(t, g), 1e-4)
	return g
}

func TestTinyDecodersMatchTransformers(t *testing.T) {
	paths := []string{"gpt2", "llama/bf16.gguf", "mistral", "qwen2", "qwen3", "gpt2/bf16.gguf", "qwen3/bf16.gguf"}
	if testing.Short() {
		paths = paths[:2]
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) { matchTransformers(t, tinyDecoders+path) })
	}
}

// WEFT_LANGUAGE_MODELS names a folder of models' folders, each of which has been through reference.py.
func TestPretrainedDecodersMatchTransformers(t *testing.T) {
	root := os.Getenv("WEFT_LANGUAGE_MODELS")
	if root == "" {
		t.Skip("WEFT_LANGUAGE_MODELS is not set")
	}
	references, err := filepath.Glob(filepath.Join(root, "*", "reference.json"))
	require.NoError(t, err)
	require.NotEmpty(t, references)
	for _, path := range references {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			checkSessionsTogether(t, matchTransformers(t, folder), continuationOf(t, folder))
		})
	}
}

// checkSessionsTogether gives eight sessions texts of different lengths, and then seeds of their own.
func checkSessionsTogether(t *testing.T, g *Generator, want continuation) {
	const sessions, steps = 8, 20
	ids := slices.Repeat(slices.Concat(want.IDs, want.Greedy), 3)
	type result struct {
		logits []float32
		text   string
	}
	work := func(i int) (r result) {
		s := g.NewSession()
		defer s.Close()
		for step := range steps {
			r.logits = append(r.logits, logitsAfter(t, s, ids[i:][:1+11*i+step])...)
		}
		_, r.text, _ = generated(t, s, Request{Prompt: want.Prompt, MaxTokens: steps, Sampling: Sampling{Temperature: 1, TopK: 5, Seed: uint64(i + 1)}})
		return r
	}
	var together [sessions]result
	var group sync.WaitGroup
	for i := range together {
		group.Go(func() { together[i] = work(i) })
	}
	group.Wait()
	var worst float32
	for i, got := range together {
		alone := work(i)
		worst = max(worst, assertLogits(t, logitTolerance, alone.logits, got.logits))
		assert.Equal(t, alone.text, got.text)
		assert.NotEqual(t, together[(i+1)%sessions].text, got.text)
	}
	t.Logf("together, the logits differ by %.2g", worst)
}

func TestGenerating(t *testing.T) {
	// The tiny Llama's head differs from its embeddings, and transformers keeps it whatever the config says.
	folder := editedDecoder(t, "llama", "config.json", `{"tie_word_embeddings": true}`, "generation_config.json", `{"eos_token_id": [999, 0]}`,
		"tokenizer_config.json", `{"bos_token": {"content": "<b>"}, "chat_template": [{"name": "default", "template":
		"{{ bos_token }}{% for m in messages %}\n{% if m.role == 'tool' %}{{ raise_exception('no tools') }}{% endif %}{{ m.role }}: {{ m.content | trim }}\n  {% endfor %}{% if add_generation_prompt %}assistant:{% endif %}\n"}]}`)
	g, want := matchTransformers(t, folder), continuationOf(t, folder)
	greedy := Request{Prompt: want.Prompt, MaxTokens: 12}
	whole := g.Tokenizer().Decode(want.Greedy[:12])

	t.Run("sessions together", func(t *testing.T) { checkSessionsTogether(t, g, want) })

	t.Run("ends", func(t *testing.T) {
		s := g.NewSession()
		ids, text, end := generated(t, s, greedy)
		assert.Equal(t, []any{want.Greedy[:12], whole, TokenLimit}, []any{ids, text, end})

		stop := string([]rune(whole)[4:7])
		_, text, end = generated(t, s, Request{Prompt: want.Prompt, Stop: []string{"never", stop}})
		assert.Equal(t, []any{whole[:strings.Index(whole, stop)], StopString}, []any{text, end})

		ids, _, end = generated(t, s, Request{Prompt: strings.Repeat("#", 318)})
		assert.Equal(t, []any{3, ContextFull}, []any{len(ids), end})

		defer func(stops []int32) { g.model.Stops = stops }(g.model.Stops)
		assert.Contains(t, g.model.Stops, int32(999))
		g.model.Stops = want.Greedy[4:5]
		_, text, end = generated(t, s, greedy)
		assert.Equal(t, []any{g.Tokenizer().Decode(want.Greedy[:slices.Index(want.Greedy, want.Greedy[4])]), EndOfText}, []any{text, end})
	})

	t.Run("a long prompt is its tokens one by one", func(t *testing.T) {
		ids, s := slices.Repeat(want.IDs, 10)[:259], g.NewSession()
		for end := range len(ids) - 1 {
			logitsAfter(t, s, ids[:end+1])
		}
		assertLogits(t, logitTolerance, logitsAfter(t, g.NewSession(), ids), logitsAfter(t, s, ids))
	})

	t.Run("forks leave each other's prefix alone", func(t *testing.T) {
		base := g.NewSession()
		require.NoError(t, base.Prefill(t.Context(), greedy))
		var group sync.WaitGroup
		for i := range 4 {
			group.Go(func() {
				fork := base.Fork()
				defer fork.Close()
				assert.Equal(t, len(want.IDs), fork.Len())
				ids := slices.Concat(want.IDs[:len(want.IDs)-9*i], want.Greedy[i:])
				assertLogits(t, logitTolerance, logitsAfter(t, g.NewSession(), ids), logitsAfter(t, fork, ids))
			})
		}
		group.Wait()
		_, text, _ := generated(t, base, greedy)
		assert.Equal(t, whole, text)
	})

	t.Run("chat", func(t *testing.T) {
		messages := []Message{{"system", "Be brief. "}, {"user", "{{ 1 }}?"}}
		prompt, err := g.Format(messages)
		require.NoError(t, err)
		assert.Equal(t, "<b>system: Be brief.\nuser: {{ 1 }}?\nassistant:", prompt)
		asText, _, _ := generated(t, g.NewSession(), Request{Prompt: prompt, MaxTokens: 5})
		asChat, _, _ := generated(t, g.NewSession(), Request{Messages: messages, MaxTokens: 5})
		assert.Equal(t, asText, asChat)
	})

	t.Run("a session outlives a break and a cancellation", func(t *testing.T) {
		s := g.NewSession()
		for range s.Generate(t.Context(), greedy) {
			assert.ErrorContains(t, s.Prefill(t.Context(), greedy), "in use")
			s.Fork().Close()
			break
		}
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range s.Generate(ctx, greedy) {
			cancel()
		}
		cancel()
		require.ErrorIs(t, last, context.Canceled)
		text, err := Collect(s.Generate(t.Context(), greedy))
		require.NoError(t, err)
		assert.Equal(t, whole, text)
		s.Close()
		assert.ErrorIs(t, s.Prefill(t.Context(), greedy), weft.ErrClosed)
	})

	t.Run("mistakes", func(t *testing.T) {
		for cause, r := range map[string]Request{
			"context of 320 tokens":   {Prompt: strings.Repeat("#", 321)},
			"the prompt is empty":     {},
			"the prompt is not UTF-8": {Prompt: "caf\xe9"},
			"not both":                {Prompt: "a", Messages: []Message{{}}},
			"no tools":                {Messages: []Message{{Role: "tool"}}},
			"-1 tokens":               {Prompt: "a", MaxTokens: -1},
			"stop string is empty":    {Prompt: "a", Stop: []string{""}},
			"temperature NaN":         {Prompt: "a", Sampling: Sampling{Temperature: math.NaN()}},
			"top-p 1.5":               {Prompt: "a", Sampling: Sampling{TopP: 1.5}},
		} {
			_, err := Collect(g.Generate(t.Context(), r))
			assert.ErrorContains(t, err, cause)
		}
		_, err := g.NewSession().Logits(t.Context(), []int32{272})
		assert.ErrorContains(t, err, "no token 272")
		_, err = g.NewSession().Logits(t.Context(), nil)
		assert.ErrorContains(t, err, "0 tokens")
		_, _, err = g.Perplexity(t.Context(), "")
		assert.ErrorContains(t, err, "2 tokens or more")
	})

	require.NoError(t, g.Close())
	_, err := Collect(g.Generate(t.Context(), greedy))
	assert.ErrorIs(t, err, weft.ErrClosed)
}

func TestQuantisingStaysClose(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles four programs")
	}
	for name, bits := range map[string]int{"gpt2": 4, "llama/bf16.gguf": 8} {
		g, want := generatorOf(t, tinyDecoders+name, Quantize(bits)), continuationOf(t, tinyDecoders+name)
		got := ferryPerplexity(t, g)
		assert.InEpsilon(t, want.Perplexity, got, map[int]float64{8: 0.01, 4: 0.1}[bits], name)
		assert.Greater(t, math.Abs(got/want.Perplexity-1), 1e-5)
		if bits == 8 {
			file := generatorOf(t, tinyDecoders+"llama/q8_0.gguf")
			assertLogits(t, logitTolerance, logitsAfter(t, file.NewSession(), want.IDs), logitsAfter(t, g.NewSession(), want.IDs))
		}
	}
}

func TestDamagedWeightsAndAMissingTemplateAreErrors(t *testing.T) {
	folder := editedDecoder(t, "qwen2")
	file, err := safetensors.Open(tinyDecoders + "qwen2")
	require.NoError(t, err)
	file.Arrays["model.norm.weight"] = graph.ArrayOf(slices.Repeat([]float32{float32(math.NaN())}, 32))
	require.NoError(t, safetensors.Write(filepath.Join(folder, "model.safetensors"), file.Arrays, nil))
	g := generatorOf(t, folder)
	_, err = Collect(g.Generate(t.Context(), Request{Prompt: "a"}))
	assert.ErrorContains(t, err, "logits are not finite")
	_, err = g.Format([]Message{{"user", "a"}})
	assert.ErrorContains(t, err, "chat template: the model has none")
}

func TestWhatADecoderCannotDoIsRefusedByName(t *testing.T) {
	config := func(model, changes string) string { return editedDecoder(t, model, "config.json", changes) }
	gguf := func(old, changed string) string {
		file, err := os.ReadFile(tinyDecoders + "llama/q8_0.gguf")
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "model")
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(file), old, changed)), 0o600))
		return path
	}
	for cause, model := range map[string]string{
		"missing.gguf":                   "missing.gguf",
		"GGUF":                           tinyDecoders + "gpt2/model.safetensors",
		"config.json":                    t.TempDir(),
		`architecture "gemma"`:           config("llama", `{"model_type": "gemma"}`),
		`rope scaling "yarn"`:            config("llama", `{"rope_scaling": {"type": "yarn", "factor": 4}}`),
		`rope scaling "dynamic"`:         config("llama", `{"rope_parameters": {"rope_type": "dynamic"}}`),
		"frequency of +Inf":              config("llama", `{"rope_scaling": {"type": "linear"}}`),
		"partial_rotary_factor":          config("llama", `{"partial_rotary_factor": 0.5}`),
		`activation "relu"`:              config("llama", `{"hidden_act": "relu"}`),
		"quantization_config":            config("llama", `{"quantization_config": {"bits": 4}}`),
		"with 0 heads":                   config("llama", `{"num_attention_heads": 0}`),
		"3 key heads":                    config("llama", `{"num_key_value_heads": 3}`),
		"1000000000 layers":              config("llama", `{"num_hidden_layers": 1000000000}`),
		`no weight "layers.2.`:           config("llama", `{"num_hidden_layers": 3}`),
		"no use for 9 of the weights":    config("llama", `{"num_hidden_layers": 1}`),
		`eos_token_id is "end"`:          config("llama", `{"eos_token_id": "end"}`),
		"use_sliding_window":             config("qwen2", `{"use_sliding_window": true}`),
		`no weight "lm_head.weight"`:     config("qwen2", `{"tie_word_embeddings": false}`),
		`activation "gelu"`:              config("gpt2", `{"activation_function": "gelu"}`),
		"inverse_layer_idx":              config("gpt2", `{"scale_attn_by_inverse_layer_idx": true}`),
		"chat_template is neither":       editedDecoder(t, "gpt2", "tokenizer_config.json", `{"chat_template": 1}`),
		`architecture "mamba"`:           gguf("llama", "mamba"),
		`pre-tokenizer "bloom"`:          gguf("gpt-2", "bloom"),
		"there are 0 layers":             gguf("block_count", "block_cound"),
		`no weight "layers.0.mlp.up_pro`: gguf("ffn_up", "ffn_on"),
	} {
		_, err := OpenGenerator(t.Context(), model)
		assert.ErrorContains(t, err, cause)
	}
	_, err := OpenGenerator(t.Context(), tinyDecoders+"llama/q8_0.gguf", Quantize(4))
	assert.ErrorContains(t, err, "is Q8_0 already")
}

func TestStopStringsAreHeldBackUntilTheyAreSettled(t *testing.T) {
	for tokens, want := range map[string]string{
		"a<|e|nd|>x": "a||||stop string",
		"a<|e|x":     "a||<ex|token limit",
		"<<|<en":     "<|<<en|token limit",
		"x\n\n<end>": "x|stop string",
		"<|é\n|\n":   "|<é||stop string",
	} {
		s, parts := stopper{stops: []string{"<end>", "\n\n"}}, strings.Split(tokens, "|")
		var token Token
		got := ""
		for i, part := range parts {
			if token = (Token{Text: part}); i == len(parts)-1 {
				token.End = TokenLimit
			}
			s.filter(&token)
			got += token.Text + "|"
		}
		assert.Equal(t, want, fmt.Sprint(got, token.End), "%q", tokens)
	}
}

func TestSamplingGivesEachTokenItsShareOfTheDraws(t *testing.T) {
	const draws = 200
	var logits []float32
	for _, p := range []float64{0, 0.2, 0.1, 0.4, 0.3} {
		logits = append(logits, float32(math.Log(p)+90))
	}
	for s, want := range map[Sampling][]float64{
		{}:                                      {0, 0, 0, 1, 0},
		{Temperature: 1e-300}:                   {0, 0, 0, 1, 0},
		{Temperature: 1}:                        {0, 0.2, 0.1, 0.4, 0.3},
		{Temperature: 1, TopK: 99, TopP: 1}:     {0, 0.2, 0.1, 0.4, 0.3},
		{Temperature: 0.5}:                      {0, 4. / 30, 1. / 30, 16. / 30, 9. / 30},
		{Temperature: 1, TopK: 2}:               {0, 0, 0, 4. / 7, 3. / 7},
		{Temperature: 1, TopP: 0.75}:            {0, 2. / 9, 0, 4. / 9, 3. / 9},
		{Temperature: 1, TopK: 3, TopP: 0.75}:   {0, 0, 0, 4. / 7, 3. / 7},
		{Temperature: 1, TopK: 3, TopP: 0.0001}: {0, 0, 0, 1, 0},
	} {
		got, sampler := make([]float64, len(want)), newSampler(s)
		for i := range draws {
			id, err := sampler.choose(logits, min(float64(i)/(draws-1), math.Nextafter(1, 0)))
			require.NoError(t, err)
			require.Positive(t, want[id], "%+v chose %d", s, id)
			got[id] += 1. / draws
		}
		assert.InDeltaSlice(t, want, got, 1.5/draws, "%+v", s)
	}
}

// Python's Jinja gave these, with transformers' settings.
func TestATagTrimsOnlyTheTextBesideIt(t *testing.T) {
	for source, want := range map[string]string{
		"{% if true %}a: {{ 1 }}{%- endif %}":     "a: 1",
		"{% if true %}{{ 1 }}\n{% endif %}":       "1\n",
		"{% if true -%}{{ 1 }} b{% endif %}":      "1 b",
		"{{ 1 }} {% if true %}b{% endif %}":       "1 b",
		"a {# it's #}{{- '}}{{' }}{{ \"%}\" }}\n": "a }}{{%}",
	} {
		template, err := compileChat(source)
		require.NoError(t, err)
		got, err := template.Render(nil)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", source)
	}
}
