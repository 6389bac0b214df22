package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/hub"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
	"github.com/weft-tensor/weft/text/tokenizer"
)

// An encoder is what all the models that read a whole text at once have in common.
type encoder struct {
	options   settings
	repo      *hub.Repo
	config    encoderConfig
	tokenizer *tokenizer.Tokenizer
	maxTokens int

	program  *weft.Program
	width    int  // of a result
	perToken bool // or else each text has one result
	threads  int
	batcher  batcher
}

// encoderConfig has what config.json says of any architecture.
type encoderConfig struct {
	ModelType     string `json:"model_type"`
	Architectures []string
	Positions     int               `json:"max_position_embeddings"`
	PadID         *int              `json:"pad_token_id"`
	Labels        map[string]string `json:"id2label"`
	Problem       string            `json:"problem_type"`
}

// A backbone adds a pretrained network to a graph.
type backbone interface {
	states(in encoderInputs) ops.Tensor      // [tokens, width]
	firstStates(in encoderInputs) ops.Tensor // [texts, width]
	textLogits(in encoderInputs) ops.Tensor  // [texts, labels]
	tokenLogits(in encoderInputs) ops.Tensor // [tokens, labels]
	pricing() pricing
}

// encoderInputs are a run's texts, end to end.
type encoderInputs struct {
	ids, types       ops.Tensor // [tokens]
	lengths, prompts ops.Tensor // [texts]; a prompt is the tokens that pooling leaves out
	texts, longest   shape.Dim
	nn.Packing
}

// openEncoder reads all but the weights. If the model must have a head, that is how its architecture's name ends.
func openEncoder(ctx context.Context, model, head string, options []Option) (e *encoder, err error) {
	e = &encoder{}
	if e.options, err = configure(options); err != nil {
		return nil, err
	} else if e.options.bits != 0 {
		return nil, errors.New("the option Quantize is only for a Generator: use Compile(weft.Precision(weft.Int8))")
	}
	if e.repo, err = hub.Open(ctx, model); err != nil {
		return nil, err
	}
	if err := e.optionalJSON(ctx, "config.json", &e.config); err != nil {
		return nil, err
	}
	hasHead := func(name string) bool { return strings.HasSuffix(name, head) }
	if names := e.config.Architectures; len(names) > 0 && !slices.ContainsFunc(names, hasHead) {
		return nil, fmt.Errorf("%s is a %s, and this task needs a model %s", model, names[0], head)
	}
	if e.tokenizer, err = tokenizer.Load(ctx, e.repo); err != nil {
		return nil, err
	}
	return e, e.chooseLimit(ctx)
}

// optionalJSON leaves v as it is if the model has no such file.
func (e *encoder) optionalJSON(ctx context.Context, file string, v any) error {
	if err := e.repo.JSON(ctx, file, v); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// chooseLimit takes the user's limit, or sentence-transformers', or the tokenizer's, but never more than the model has positions for.
func (e *encoder) chooseLimit(ctx context.Context) error {
	const unbounded, usual = 1 << 24, 512 // tokenizers write 1e30 for no limit
	var limits struct {
		Sentence  float64 `json:"max_seq_length"`
		Tokenizer float64 `json:"model_max_length"`
	}
	for _, file := range []string{"tokenizer_config.json", "sentence_bert_config.json"} {
		if err := e.optionalJSON(ctx, file, &limits); err != nil {
			return err
		}
	}
	positions := max(e.config.Positions, 0)
	if positions > 0 && encoderFamilies[e.config.ModelType].afterPad {
		positions -= e.config.padID() + 1
	}
	e.maxTokens = cmp.Or(positions, usual)
	if limit := cmp.Or(limits.Sentence, limits.Tokenizer); limit > 0 && limit < unbounded {
		e.maxTokens = min(int(limit), cmp.Or(positions, math.MaxInt))
	}
	e.maxTokens = cmp.Or(e.options.maxTokens, e.maxTokens)
	if least := e.tokenizer.Specials(true) + 1; e.maxTokens < least {
		return fmt.Errorf("a limit of %d tokens leaves no room for text: %s needs at least %d", e.maxTokens, e.repo, least)
	} else if positions > 0 && e.maxTokens > positions {
		return fmt.Errorf("a limit of %d tokens is more than the %d that %s has positions for", e.maxTokens, positions, e.repo)
	}
	return nil
}

func (c encoderConfig) padID() int {
	if c.PadID != nil {
		return *c.PadID
	} else if encoderFamilies[c.ModelType].afterPad {
		return 1
	}
	return 0
}

// compile loads the weights. The head gives [texts, width], or [tokens, width].
func (e *encoder) compile(ctx context.Context, head func(backbone, encoderInputs) ops.Tensor) error {
	var network backbone
	native, err := openBERT(ctx, e.repo, e.config)
	switch {
	case err == nil:
		defer native.file.Close()
		network = native
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrNotExist):
		model, _, noONNX := e.repo.ONNX(ctx, "")
		if noONNX != nil {
			return fmt.Errorf("%w, and an ONNX file cannot stand in: %w", err, noONNX)
		}
		network = exportedModel{model, e.config.padID()}
	default:
		return err
	}

	g := graph.New()
	tokens, texts := shape.Sym("tokens"), shape.Sym("texts")
	g.At(graph.Labelled(e.repo.String()), func() {
		in := encoderInputs{
			ids: ops.Input[int32](g, "ids", tokens), types: ops.Input[int32](g, "types", tokens),
			lengths: ops.Input[int32](g, "lengths", texts), prompts: ops.Input[int32](g, "prompts", texts),
			texts: texts, longest: shape.Sym("longest"),
		}
		in.Packing = nn.NewPacking(in.lengths, tokens, in.longest)
		results := head(network, in)
		if results.Err() == nil {
			var constant bool
			if e.width, constant = results.Dim(1).Int(); !constant || e.width == 0 {
				results.Errorf("the results are %v, and need a constant width above 0", results)
			}
			e.perToken = results.Dim(0) == tokens
			results.Output("results")
		}
	})
	if e.program, err = weft.CompileContext(ctx, g, e.options.compile...); err != nil {
		return err
	}
	e.threads = cmp.Or(e.options.threads, runtime.GOMAXPROCS(0))
	e.batcher = batcher{run: e.run, pricing: network.pricing(), runners: e.threads}
	if e.options.threads > 0 { // the compiler's cap is on each run
		e.batcher.runners = 1
	}
	return nil
}

// labels names each of a result's values.
func (e *encoder) labels() []string {
	labels := make([]string, e.width)
	for i := range labels {
		labels[i] = cmp.Or(e.config.Labels[strconv.Itoa(i)], "LABEL_"+strconv.Itoa(i))
	}
	return labels
}

// A sequence is one text or pair on its way through the model.
type sequence struct {
	tokenizer.Encoding
	prompt int
	result []float32
}

// A Pair is two texts that a model reads together, such as a query and a passage.
type Pair struct{ First, Second string }

func (e *encoder) encodeTexts(ctx context.Context, texts []string, spans bool) ([]sequence, error) {
	return e.encode(ctx, len(texts), func(i int) sequence {
		return sequence{Encoding: e.tokenizer.Encode(texts[i], tokenizer.Options{MaxTokens: e.maxTokens, Spans: spans})}
	})
}

func (e *encoder) encodePairs(ctx context.Context, pairs []Pair) ([]sequence, error) {
	return e.encode(ctx, len(pairs), func(i int) sequence {
		return sequence{Encoding: e.tokenizer.EncodePair(pairs[i].First, pairs[i].Second, tokenizer.Options{MaxTokens: e.maxTokens})}
	})
}

// encode tokenises n sequences, and returns them in order with their results.
func (e *encoder) encode(ctx context.Context, n int, tokenize func(int) sequence) ([]sequence, error) {
	const share = 64
	sequences := make([]sequence, n)
	err := inParallel(ctx, (n+share-1)/share, e.threads, func(_ context.Context, part int) error {
		for i := part * share; i < min(n, (part+1)*share); i++ {
			if sequences[i] = tokenize(i); len(sequences[i].IDs) == 0 {
				return fmt.Errorf("text %d has no tokens, and %s adds none of its own", i, e.repo)
			}
		}
		return nil
	})
	if err == nil {
		err = e.batcher.compute(ctx, sequences)
	}
	if err != nil {
		return nil, err
	}
	return sequences, nil
}

// collect makes an answer of each sequence.
func collect[T any](sequences []sequence, answer func(int, sequence) T) []T {
	answers := slices.Grow([]T(nil), len(sequences))
	for i, s := range sequences {
		answers = append(answers, answer(i, s))
	}
	return answers
}

// inParallel does n parts, at most limit at once, until one fails.
func inParallel(ctx context.Context, n, limit int, do func(ctx context.Context, part int) error) error {
	if n == 1 && ctx.Err() == nil {
		return do(ctx, 0)
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for part := 0; part < n && running.Err() == nil; part++ {
		group.Go(func() error { return do(running, part) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// run gives sequences their results, in one run of the program.
func (e *encoder) run(ctx context.Context, b batch) error {
	ids, types := make([]int32, 0, b.tokens), make([]int32, 0, b.tokens)
	lengths, prompts := make([]int32, len(b.sequences)), make([]int32, len(b.sequences))
	for i, s := range b.sequences {
		ids, types = append(ids, s.IDs...), append(types, s.TypeIDs...)
		lengths[i], prompts[i] = int32(len(s.IDs)), int32(s.prompt)
	}
	vector := func(v []int32) graph.Array { return graph.ArrayOf(v, len(v)) }
	inputs := weft.Arrays{"ids": vector(ids), "types": vector(types), "lengths": vector(lengths), "prompts": vector(prompts)}
	outputs, err := e.program.Run(ctx, inputs, weft.Size("longest", b.longest))
	if err != nil {
		return err
	}
	results, err := graph.Data[float32](outputs["results"])
	if err != nil {
		return err
	}
	for _, s := range b.sequences {
		size := e.width
		if e.perToken {
			size *= len(s.IDs)
		}
		s.result, results = slices.Clone(results[:size]), results[size:] // a result that is kept must not keep its whole run's
	}
	return nil
}

// MaxTokens returns the length to which a text or a pair is cut, special tokens included.
func (e *encoder) MaxTokens() int { return e.maxTokens }

// Close waits for the runs in progress and frees the model. Later calls fail with weft.ErrClosed.
func (e *encoder) Close() error { return e.program.Close() }
