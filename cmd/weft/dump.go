package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/settings"
	"github.com/weft-tensor/weft/report"
)

type dumpCommand struct {
	modelFlags
	Format *string `short:"f" enum:"text,dot,kernels,loops,assembly,html" placeholder:"FORMAT" help:"One of ${enum}. The default is text, unless --out ends in .dot or .html."`
	After  string  `placeholder:"PASS" help:"For text and dot, show the program after this pass, not as it was loaded. The last is schedule."`
	Out    string  `short:"o" placeholder:"FILE" help:"Write to a file instead of printing."`
}

func (dumpCommand) Help() string {
	return `Sizes that are not given stay symbolic, except for html, which times the kernels and so makes up its inputs. Examples:

	weft dump model.onnx --after simplify
	weft dump model.onnx --format kernels
	weft dump model.onnx --format dot --after schedule | dot -Tsvg > model.svg
	weft dump model.onnx --format loops --size batch=1
	weft dump model.onnx --inputs in.npz --out model.html`
}

func (d *dumpCommand) Run(ctx context.Context, c console) error {
	format := cmp.Or(map[string]string{".dot": "dot", ".html": "html"}[extension(d.Out)], "text")
	if d.Format != nil {
		format = *d.Format
	}
	if d.After != "" && format != "text" && format != "dot" {
		return fmt.Errorf("--after is for text and dot, not %s", format)
	}
	j, err := d.load(ctx, c)
	if err != nil {
		return err
	}
	if err := j.checkDestination("--out", d.Out); err != nil {
		return err
	}
	var dump bytes.Buffer // so that a failure leaves an old file as it was
	if format == "html" {
		err = d.writePage(ctx, &dump, j)
	} else {
		err = d.writeText(&dump, j, format)
	}
	switch {
	case err != nil:
		return err
	case d.Out != "":
		return os.WriteFile(d.Out, dump.Bytes(), 0o666)
	}
	_, err = dump.WriteTo(c.out)
	return err
}

func (d *dumpCommand) writePage(ctx context.Context, w io.Writer, j *job) error {
	if err := j.seed(ctx); err != nil {
		return err
	}
	g, inputs, err := j.graph()
	if err != nil {
		return err
	}
	return report.Write(ctx, w, g, report.Options{Title: filepath.Base(d.Model), Inputs: inputs, Compile: d.compileOptions()})
}

// lastPass names the compiled program among the passes.
const lastPass = "schedule"

func (d *dumpCommand) writeText(w *bytes.Buffer, j *job, format string) (err error) {
	g, _, err := j.graph()
	if err != nil {
		return err
	}
	show := func(text, dot func() string) {
		if format == "dot" {
			text = dot
		}
		w.WriteString(text())
	}
	if d.After == "" && (format == "text" || format == "dot") {
		show(g.String, g.DOT)
		return nil
	}
	var passes []string
	after := func(pass string, text, dot func() string) {
		if passes = append(passes, pass); pass == d.After {
			show(text, dot)
		}
	}
	program, err := weft.Compile(g, append(d.compileOptions(), func(s *settings.Settings) {
		s.Passes.Observe = func(pass string, g *graph.Graph) { after(pass, g.String, g.DOT) }
		s.Lower.Observe = func(pass string, plan *kernel.Plan) {
			after(pass, plan.String, func() string { return plan.Outline().DOT() })
		}
	})...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	loops := func() string { return program.String() + "\n" }
	if after(lastPass, loops, program.DOT); d.After == "" {
		w.WriteString(map[string]func() string{"kernels": program.Outline, "loops": loops, "assembly": program.Disassembly}[format]())
	} else if !slices.Contains(passes, d.After) {
		return fmt.Errorf("there is no pass %q; the passes are %q", d.After, passes)
	}
	return nil
}
