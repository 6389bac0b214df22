package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weft-tensor/weft/formats/npy"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/text"
)

// encoderFlags are those of the commands that read a text a line.
type encoderFlags struct {
	MaxTokens int `placeholder:"N" help:"Cut texts to this length. The default is the model's own limit."`
	compileFlags
}

func (f *encoderFlags) options() []text.Option {
	return []text.Option{text.Compile(f.compileOptions()...), text.Threads(f.Threads), text.MaxTokens(f.MaxTokens)}
}

type embedCommand struct {
	Model      string  `arg:"" help:"A name on Hugging Face, or a model's folder."`
	Texts      string  `arg:"" optional:"" default:"-" help:"A file with a text on each line. The default is stdin."`
	Out        string  `short:"o" placeholder:"FILE" help:"Write a row for each line to .npy, instead of printing JSON Lines."`
	Prompt     *string `xor:"prompt" placeholder:"TEXT" help:"Put this before each text, in place of the model's default prompt."`
	PromptName string  `xor:"prompt" placeholder:"NAME" help:"Use one of the model's own prompts, such as query."`
	encoderFlags
}

func (embedCommand) Help() string {
	return `Examples:

	weft embed sentence-transformers/all-MiniLM-L6-v2 texts.txt --out vectors.npy
	echo "Is it going to rain?" | weft embed intfloat/e5-small-v2 --prompt "query: "`
}

func (e *embedCommand) Run(ctx context.Context, c console) (err error) {
	if err := e.checkOut(); err != nil {
		return err
	}
	input, err := openTexts(e.Texts)
	if err != nil {
		return err
	}
	defer input.Close() //nolint:errcheck // it was only read
	model, err := text.OpenEmbedder(ctx, e.Model, e.options()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()

	type record struct {
		Line      int       `json:"line"`
		Embedding []float32 `json:"embedding"`
		Truncated bool      `json:"truncated"`
	}
	var rows []float32
	var cut truncations
	lines := 0
	for texts, err := range chunks(input) {
		if err != nil {
			return err
		}
		embeddings, err := e.embed(ctx, model, texts)
		if err != nil {
			return err
		}
		var records []record
		for _, embedding := range embeddings {
			if lines++; embedding.Truncated {
				cut.add(lines)
			}
			if e.Out == "" {
				records = append(records, record{lines, embedding.Vector, embedding.Truncated})
			} else {
				rows = append(rows, embedding.Vector...)
			}
		}
		if err := writeJSONLines(c.out, records); err != nil {
			return err
		}
	}
	cut.report(c, lines, model.MaxTokens())
	if e.Out == "" {
		return nil
	}
	return npy.Write(e.Out, graph.ArrayOf(rows, lines, model.Dimensions()))
}

// checkOut finds a mistake before the work is done.
func (e *embedCommand) checkOut() error {
	if e.Out == "" {
		return nil
	} else if extension(e.Out) != ".npy" {
		return fmt.Errorf("--out %s must end in .npy; leave it out to print JSON Lines", e.Out)
	} else if _, err := os.Stat(filepath.Dir(e.Out)); err != nil {
		return fmt.Errorf("--out %s: %w", e.Out, err)
	}
	return checkDestination("--out", e.Out, e.Texts)
}

func (e *embedCommand) embed(ctx context.Context, model *text.Embedder, texts []string) ([]text.Embedding, error) {
	switch {
	case e.Prompt != nil:
		return model.EmbedAfter(ctx, *e.Prompt, texts)
	case e.PromptName != "":
		return model.EmbedAs(ctx, e.PromptName, texts)
	}
	return model.Embed(ctx, texts)
}

type rerankCommand struct {
	Model    string `arg:"" help:"A name on Hugging Face, or a model's folder."`
	Query    string `arg:"" help:"The question."`
	Passages string `arg:"" optional:"" default:"-" help:"A file with a passage on each line. The default is stdin."`
	Top      uint   `placeholder:"N" help:"Print only the best N."`
	encoderFlags
}

func (rerankCommand) Help() string {
	return `Examples:

	weft rerank cross-encoder/ms-marco-MiniLM-L6-v2 "How many people live in Berlin?" passages.txt --top 3`
}

func (r *rerankCommand) Run(ctx context.Context, c console) (err error) {
	input, err := openTexts(r.Passages)
	if err != nil {
		return err
	}
	defer input.Close() //nolint:errcheck // it was only read
	passages, err := readLines(input)
	if err != nil {
		return err
	}
	passages = trimBlank(passages)
	model, err := text.OpenReranker(ctx, r.Model, r.options()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	ranking, err := model.Rank(ctx, r.Query, passages)
	if err != nil {
		return err
	}

	type record struct {
		Line      int     `json:"line"`
		Score     float32 `json:"score"`
		Text      string  `json:"text"`
		Truncated bool    `json:"truncated"`
	}
	var records []record
	var cut truncations
	for _, each := range ranking {
		if each.Truncated {
			cut.add(each.Index + 1)
		}
		if r.Top == 0 || uint(len(records)) < r.Top {
			records = append(records, record{each.Index + 1, each.Score, passages[each.Index], each.Truncated})
		}
	}
	cut.report(c, len(passages), model.MaxTokens())
	return writeJSONLines(c.out, records)
}

func writeJSONLines[T any](w io.Writer, records []T) error {
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for _, record := range records {
		if err := encoder.Encode(record); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// truncations counts the lines that were too long for the model.
type truncations struct{ count, first int }

func (t *truncations) add(line int) { t.count, t.first = t.count+1, min(cmp.Or(t.first, line), line) }

func (t *truncations) report(c console, lines, limit int) {
	if t.count > 0 {
		c.note("%d of %d lines were cut to %d tokens; the first is line %d", t.count, lines, limit, t.first)
	}
}
