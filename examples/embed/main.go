// Embed is a semantic search. It ranks a few sentences by how close they are in meaning to a
// query, with the all-MiniLM-L6-v2 model, which it fetches from Hugging Face once (90 MB).
//
//	go run . "What should I cook tonight?"
//	go run . -model path/to/folder "Is it going to rain?"
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/examples/internal/hub"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

var sentences = []string{
	"The cat is asleep on the windowsill.",
	"Simmer the lentils with garlic for twenty minutes.",
	"Shares fell after the central bank raised its rates.",
	"Heavy showers are expected through the weekend.",
	"The compiler fuses several loops into one.",
	"She scored twice in the second half.",
	"The night train to Vienna leaves from platform four.",
	"Take one tablet a day until the fever has gone.",
}

func main() {
	log.SetFlags(0)
	model := flag.String("model", "Xenova/all-MiniLM-L6-v2", "a name on Hugging Face, or a folder with onnx/model.onnx and tokenizer.json")
	flag.Parse()
	queries := flag.Args()
	if len(queries) == 0 {
		queries = []string{"What should I cook tonight?", "Will it rain tomorrow?", "making programs faster"}
	}
	if err := run(context.Background(), os.Stdout, *model, queries); err != nil {
		log.Fatal(err)
	}
}

// ranking puts the model inside a graph of our own, which pools its output and compares the
// first text with the rest. One compilation serves any number of texts of any length.
func ranking(model *onnx.Model) (*graph.Graph, error) {
	g := graph.New()
	texts, tokens := shape.Sym("candidates").Plus(1), shape.Sym("tokens")
	ids := ops.Input[int64](g, "input_ids", texts, tokens)
	mask := ops.Input[int64](g, "attention_mask", texts, tokens)
	outputs, err := model.Apply(g, map[string]ops.Tensor{"input_ids": ids, "attention_mask": mask, "token_type_ids": ids.FullLike(0)})
	if err != nil {
		return nil, err
	}
	states, ok := outputs["last_hidden_state"]
	if !ok {
		return nil, errors.New("the model has no output last_hidden_state")
	}
	sums := states.Mul(mask.Cast(graph.Float32).Unsqueeze(2)).Sum(1)
	embeddings := sums.Div(sums.Norm(1, ops.KeepDims))
	scores := embeddings.Narrow(0, 1, texts.Plus(-1)).MatMul(embeddings.At(0, 0))
	scores.Output("scores")
	scores.ArgSortDescending(0).Output("order")
	return g, nil
}

// A searcher ranks texts by the cosine of their embeddings with a query's.
type searcher struct {
	tokenizer tokenizer
	program   *weft.Program
}

func newSearcher(ctx context.Context, name string) (*searcher, error) {
	path, err := hub.File(ctx, name, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	var s searcher
	if s.tokenizer, err = loadTokenizer(path); err != nil {
		return nil, err
	}
	if path, err = hub.File(ctx, name, "onnx/model.onnx"); err != nil {
		return nil, err
	}
	model, err := onnx.Load(path)
	if err != nil {
		return nil, err
	}
	g, err := ranking(model)
	if err != nil {
		return nil, err
	}
	s.program, err = weft.Compile(g)
	return &s, err
}

// search returns each text's score, and the texts' indices from the best to the worst.
func (s *searcher) search(ctx context.Context, query string, texts []string) (scores []float32, order []int64, err error) {
	outputs, err := s.program.Run(ctx, s.tokenizer.batch(append([]string{query}, texts...)))
	if err != nil {
		return nil, nil, err
	}
	if scores, err = graph.Data[float32](outputs["scores"]); err != nil {
		return nil, nil, err
	}
	order, err = graph.Data[int64](outputs["order"])
	return scores, order, err
}

func run(ctx context.Context, out io.Writer, model string, queries []string) (err error) {
	s, err := newSearcher(ctx, model)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.program.Close()) }()
	for _, query := range queries {
		scores, order, err := s.search(ctx, query, sentences)
		if err != nil {
			return err
		}
		text := query + "\n"
		for _, i := range order[:3] {
			text += fmt.Sprintf("  %5.2f  %s\n", scores[i], sentences[i])
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
	return nil
}
