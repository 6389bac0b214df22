package onnx

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

const postTransform = " post_transform=none|softmax|logistic|softmax_zero|probit"

func init() {
	const svm = "kernel_type=linear|poly|rbf|sigmoid kernel_params support_vectors coefficients rho" + postTransform
	register(map[string]operator{
		"ai.onnx.ml.LinearRegressor":  {linearRegressor, "X", "coefficients intercepts targets" + postTransform},
		"ai.onnx.ml.LinearClassifier": {linearClassifier, "X", "coefficients intercepts classlabels_ints multi_class" + postTransform},
		"ai.onnx.ml.SVMRegressor":     {svmRegressor, "X", "n_supports one_class " + svm},
		"ai.onnx.ml.SVMClassifier":    {svmClassifier, "X", "classlabels_ints vectors_per_class prob_a prob_b " + svm},
	})
}

// exampleRows returns the first input with a row for each example.
func (c *call) exampleRows() tensor { return atLeastMatrix(c.ranked(0, 1, 2)) }

func atLeastMatrix(x tensor) tensor {
	if x.Rank() == 1 {
		return x.Unsqueeze(0)
	}
	return x
}

func (c *call) postTransform() string { return c.string("post_transform", "none") }

// rowsOf returns an attribute of floats as a matrix with some rows.
func (c *call) rowsOf(name string, rows int) tensor {
	values := c.needs(name).Floats
	require(rows > 0 && len(values) > 0 && len(values)%rows == 0, "the attribute %s has %d numbers, which do not make %d rows", name, len(values), rows)
	return ops.Const(c.g, values, rows, len(values)/rows)
}

// vectorOf returns an attribute that has some number of floats.
func (c *call) vectorOf(name string, length int) tensor {
	return floatTable(c.g, graph.Float32, column(name, c.floats, length), length)
}

func (c *call) classLabels(name string) []int64 {
	labels := c.needs(name).Ints
	require(len(labels) > 0, "the attribute %s is empty", name)
	return labels
}

// classified returns the labels of the chosen classes, and adds the scores as an output.
func (c *call) classified(labels []int64, chosen, scores tensor) tensor {
	c.alsoTyped(value{Tensor: scores})
	return ops.Const(c.g, labels, len(labels)).Take(0, chosen.Cast(graph.Int32).Clamp(0, len(labels)-1))
}

// transformed applies a post_transform to rows of scores.
func transformed(scores tensor, transform string) tensor {
	switch transform {
	case "softmax":
		return scores.Softmax(1)
	case "logistic":
		return scores.Sigmoid()
	case "softmax_zero": // scores of 0 stay so
		zero := scores.Abs().LessEqual(1e-7)
		return ops.Choose(zero, 0, ops.Choose(zero, math.Inf(-1), scores).Softmax(1))
	case "probit": // by Winitzki's approximation of erf's inverse, which ONNX's reference evaluator uses too
		const a = 0.147
		x := scores.Mul(2).Sub(1)
		log := x.Neg().Add(1).Mul(x.Add(1)).Log()
		middle := log.Mul(0.5).Add(2 / (math.Pi * a))
		return middle.Square().Sub(log.Div(a)).Sqrt().Sub(middle).Maximum(0).Mul(2).Sqrt().CopySign(x)
	}
	return scores
}

func (c *call) linearScores(rows int) tensor {
	scores := c.exampleRows().Cast(graph.Float32).MatMul(c.rowsOf("coefficients", rows).Transpose())
	if len(c.floats("intercepts")) == 0 {
		return scores
	}
	return scores.Add(c.vectorOf("intercepts", rows))
}

func linearRegressor(c *call) tensor {
	return transformed(c.linearScores(c.countOrOne("targets")), c.postTransform())
}

func linearClassifier(c *call) tensor {
	labels := c.classLabels("classlabels_ints")
	if len(labels) == 2 && len(c.floats("intercepts")) == 1 {
		score := c.linearScores(1)
		return c.classified(labels, score.Greater(0).Squeeze(1), c.bothSides(score))
	}
	scores := c.linearScores(len(labels))
	return c.classified(labels, scores.ArgMax(1), transformed(scores, c.postTransform()))
}

// bothSides returns the scores of two classes, given one margin between them.
func (c *call) bothSides(margin tensor) tensor {
	return transformed(ops.Concat(1, margin.Neg(), margin), c.postTransform())
}

// similarities returns the kernel function of each example and each of some support vectors.
func (c *call) similarities(count int) tensor {
	x, vectors := c.exampleRows().Cast(graph.Float32), c.rowsOf("support_vectors", count)
	settings := append(c.floats("kernel_params"), 0, 0, 0)
	gamma, offset, degree := settings[0], settings[1], settings[2]
	x = sizedAs(x, shape.Shape{x.Dim(0), vectors.Dim(1)}, "the input and the support vectors differ in length")
	switch c.string("kernel_type", "linear") {
	case "poly":
		return x.MatMul(vectors.Transpose()).Mul(gamma).Add(offset).Pow(degree)
	case "sigmoid":
		return x.MatMul(vectors.Transpose()).Mul(gamma).Add(offset).Tanh()
	case "rbf":
		return x.Unsqueeze(1).Sub(vectors).Square().Sum(2).Mul(-gamma).Exp()
	}
	return x.MatMul(vectors.Transpose())
}

// weighted sums similarities in float64, since those of opposite classes nearly cancel.
func weighted(similarities, coefficients tensor) tensor {
	return similarities.Cast(graph.Float64).MatMul(coefficients.Cast(graph.Float64).Transpose())
}

func svmRegressor(c *call) tensor {
	x := c.exampleRows().Cast(graph.Float32)
	if count := c.int("n_supports", 0); count != 0 {
		x = c.similarities(count)
	}
	y := weighted(x, c.rowsOf("coefficients", 1)).Add(c.vectorOf("rho", 1).Cast(graph.Float64)).Cast(graph.Float32)
	if c.flag("one_class") {
		y = ops.Choose(y.Greater(0), y.Scalar(1), -1)
	}
	return transformed(y, c.postTransform())
}

func svmClassifier(c *call) tensor {
	labels, transform := c.classLabels("classlabels_ints"), c.postTransform()
	classes := len(labels)
	if !slices.ContainsFunc(c.ints("vectors_per_class"), func(n int) bool { return n != 0 }) {
		require(len(c.floats("rho")) > 0, "the attribute rho is missing")
		scores := c.linearScores(classes).Add(c.floats("rho")[0])
		return c.classified(labels, scores.ArgMax(1), transformed(scores, transform))
	}
	margins := c.pairMargins(classes)
	chosen := betweenClasses(margins.Greater(0).Cast(graph.Float32), classes).Sum(2).ArgMax(1)
	switch pairs := classes * (classes - 1) / 2; {
	case len(c.floats("prob_a")) > 0:
		const least = 1e-7
		odds := margins.Mul(c.vectorOf("prob_a", pairs)).Add(c.vectorOf("prob_b", pairs))
		return c.classified(labels, chosen, transformed(coupled(betweenClasses(odds.Neg().Sigmoid().Clamp(least, 1-least), classes), classes), transform))
	case classes == 2:
		return c.classified(labels, chosen, c.bothSides(margins))
	}
	return c.classified(labels, chosen, transformed(margins, transform))
}

// pairMargins returns how much each example prefers the first class of each pair to the second.
func (c *call) pairMargins(classes int) tensor {
	counts, total := column("vectors_per_class", c.ints, classes), 0
	for _, n := range counts {
		require(n >= 0 && n <= len(c.floats("rho"))+len(c.needs("coefficients").Floats), "a class cannot have %d support vectors", n)
		total += n
	}
	rho := c.vectorOf("rho", classes*(classes-1)/2).Cast(graph.Float64)
	similarities, coefficients := c.similarities(total), c.rowsOf("coefficients", classes-1)
	require(coefficients.Dim(1).Is(total), "there are %v coefficients for each class, and %d support vectors", coefficients.Dim(1), total)
	var sums []tensor // of each class's vectors, against each other class
	var firsts, seconds []int32
	for i, start := 0, 0; i < classes; i, start = i+1, start+counts[i] {
		sums = append(sums, weighted(similarities.Narrow(1, start, counts[i]), coefficients.Narrow(1, start, counts[i])))
		for j := i + 1; j < classes; j++ {
			firsts, seconds = append(firsts, int32(i*(classes-1)+j-1)), append(seconds, int32(j*(classes-1)+i))
		}
	}
	all := ops.Concat(1, sums...)
	return all.Take(1, ops.Const(c.g, firsts, len(firsts))).Add(all.Take(1, ops.Const(c.g, seconds, len(seconds)))).Add(rho).Cast(graph.Float32)
}

// betweenClasses turns the chance that each pair's first class wins into the chance that class i beats class j, which is 0 if they are one.
func betweenClasses(chances tensor, classes int) tensor {
	pairs, signs, pair := make([]int32, classes*classes), make([]float32, classes*classes), int32(0)
	for i := range classes {
		for j := i + 1; j < classes; j, pair = j+1, pair+1 {
			pairs[i*classes+j], pairs[j*classes+i] = pair, pair
			signs[i*classes+j], signs[j*classes+i] = 1, -1
		}
	}
	sign := ops.Const(chances.Graph(), signs, classes, classes)
	return chances.Take(1, ops.Const(chances.Graph(), pairs, classes, classes)).Mul(sign).Add(sign.Neg().Maximum(0))
}

// coupled returns the probabilities p that best fit the chances between classes, by the second method of Wu, Lin and Weng (2004):
// it minimises p·Qp one class at a time. It stops when LIBSVM does, which is early enough to show in the result.
func coupled(beats tensor, classes int) tensor {
	const mostSweeps, tolerance = 100, 0.005
	g, beaten := beats.Graph(), beats.SwapAxes(1, 2)
	own := ops.Eye(g, graph.Float32, classes, classes)
	diagonal := beaten.Square().Sum(2)
	q := own.Mul(diagonal.Unsqueeze(2)).Sub(beats.Mul(beaten))
	excess := func(p tensor) tensor {
		qp := q.Mul(p.Unsqueeze(1)).Sum(2)
		return qp.Sub(p.Mul(qp).Sum(1).Unsqueeze(1))
	}
	start := []tensor{diagonal.FullLike(1 / float64(classes)), ops.Zeros(g, graph.Int32, beats.Dim(0))}
	return ops.While(start,
		func(c []tensor) tensor {
			return excess(c[0]).Abs().Max(1).GreaterEqual(tolerance / float64(classes)).And(c[1].Less(mostSweeps))
		},
		func(c []tensor) []tensor {
			p, _ := ops.Scan(0, c[0], own, func(p, class tensor) (tensor, []tensor) {
				p = p.Sub(excess(p).Div(diagonal).Mul(class))
				return p.Div(p.Sum(1).Unsqueeze(1)), nil
			})
			return []tensor{p, c[1].Add(1)}
		})[0]
}
