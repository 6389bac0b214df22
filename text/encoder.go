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
	width    int  // the values in one result
	perToken bool // each token has a result, and not each text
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
	costModel() costModel
}

// encoderInputs are a run's texts, end to end.
type encoderInputs struct {
	ids, types       ops.Tensor // [tokens]
	lengths, prompts ops.Tensor // [texts]; a prompt is the tokens that pooling leaves out
	texts, longest   shape.Dim
	nn.Packing
}

// openEncoder reads everything but the weights. The name of the model's architecture must end in head,
// such as "ForTokenClassification".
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

// compile reads the weights, from safetensors or else from an ONNX file, and makes the program.
// The head gives its results, which are [texts, width] or [tokens, width].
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
		network = onnxModel{model, e.config.padID()}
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
	e.batcher = batcher{run: e.run, costModel: network.costModel(), runners: e.threads}
	if e.options.threads > 0 { // weft.Threads caps each run, so only one may go at a time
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

// MaxTokens returns the length to which a text or a pair is cut, special tokens included.
func (e *encoder) MaxTokens() int { return e.maxTokens }

// Close waits for the runs in progress and frees the model. Later calls fail with weft.ErrClosed.
func (e *encoder) Close() error { return e.program.Close() }
