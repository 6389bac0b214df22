package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/weft-tensor/weft/text"
)

type generateCommand struct {
	Model       string   `arg:"" help:"A name on Hugging Face, a model's folder or a GGUF file."`
	Prompt      string   `arg:"" optional:"" default:"-" help:"The text to continue, or with --chat the user's message. The default is stdin."`
	Chat        bool     `help:"Lay the prompt out with the model's chat template, and print the reply."`
	System      string   `placeholder:"TEXT" help:"Chat, with this system message."`
	Tokens      int      `short:"n" default:"256" help:"The most tokens to add; 0 for as many as the context holds."`
	Stop        []string `sep:"none" placeholder:"TEXT" help:"End before this string. Repeat it for more."`
	Temperature float64  `default:"0.8" help:"How freely to choose; 0 always takes the likeliest token."`
	TopK        int      `default:"40" help:"Choose among so many of the likeliest tokens; 0 for all."`
	TopP        float64  `default:"0.95" help:"Then among the fewest that have this share of their probability."`
	Seed        uint64   `placeholder:"N" help:"Make the choices repeatable."`
	Quantize    string   `enum:"none,q8,q4" default:"none" help:"Round the weights while compiling: ${enum}."`
	compileFlags
}

func (generateCommand) Help() string {
	return `Examples:

	weft generate openai-community/gpt2 "The ferry leaves" --tokens 50
	weft generate HuggingFaceTB/SmolLM2-135M-Instruct --chat "What is the capital of Norway?"
	weft generate model-Q4_K_M.gguf --system "Summarise the text." < story.txt`
}

func (g *generateCommand) Run(ctx context.Context, c console) (err error) {
	request, err := g.request()
	if err != nil {
		return err
	}
	model, err := text.OpenGenerator(ctx, g.Model, text.Compile(g.compileOptions()...), text.Quantize(map[string]int{"q8": 8, "q4": 4}[g.Quantize]))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()

	start, count, end := time.Now(), 0, text.End("")
	var first time.Duration
	for token, err := range model.Generate(ctx, request) {
		if err != nil {
			return err
		}
		if count++; count == 1 {
			first, token.Text = time.Since(start), request.Prompt+token.Text
		}
		if end = token.End; end != "" {
			token.Text += "\n"
		}
		if _, err := io.WriteString(c.out, token.Text); err != nil {
			return err
		}
	}
	c.note("%d tokens (%s): the first after %v, then %.1f a second", count, end, first.Round(time.Millisecond), float64(count-1)/max(time.Since(start)-first, 1).Seconds())
	return nil
}

func (g *generateCommand) request() (text.Request, error) {
	r := text.Request{Prompt: g.Prompt, MaxTokens: g.Tokens, Stop: g.Stop,
		Sampling: text.Sampling{Temperature: g.Temperature, TopK: g.TopK, TopP: g.TopP, Seed: g.Seed}}
	if g.Prompt == "-" {
		lines, err := readLines(os.Stdin)
		if err != nil {
			return r, err
		}
		r.Prompt = strings.Join(lines, "\n")
	}
	if g.System != "" {
		r.Messages = []text.Message{{Role: "system", Content: g.System}}
	}
	if g.Chat || g.System != "" {
		r.Prompt, r.Messages = "", append(r.Messages, text.Message{Role: "user", Content: r.Prompt})
	}
	return r, nil
}
