package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/report"
)

type profileCommand struct {
	modelFlags
	Runs    int    `default:"20" help:"The number of runs, over which each kernel's median is taken."`
	Slowest bool   `help:"List the slowest kernel first, not the one that runs first."`
	Pprof   string `placeholder:"FILE" help:"Also write the profile to a file for go tool pprof."`
}

func (profileCommand) Help() string {
	return `Inputs that are not given are made up. Examples:

	weft profile model.onnx --size batch=8 --slowest
	weft profile model.onnx --inputs in.npz --threads 1`
}

func (p *profileCommand) Run(ctx context.Context, c console) error {
	j, err := p.loadSeeded(ctx, c)
	if err != nil {
		return err
	}
	if err := j.checkDestination("--pprof", p.Pprof); err != nil {
		return err
	}
	return j.withCall(p.compileOptions(), func(_ *weft.Program, call *weft.Call) error {
		profile, err := call.Profile(ctx, p.Runs)
		if err != nil {
			return err
		}
		if p.Slowest {
			slices.SortStableFunc(profile, func(a, b weft.KernelProfile) int { return cmp.Compare(b.Time, a.Time) })
		}
		if _, err = fmt.Fprintln(c.out, profile); err != nil || p.Pprof == "" {
			return err
		}
		var encoded bytes.Buffer
		if err := report.WritePprof(&encoded, profile); err != nil {
			return err
		}
		return os.WriteFile(p.Pprof, encoded.Bytes(), 0o666)
	})
}
