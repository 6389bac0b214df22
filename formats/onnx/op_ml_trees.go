package onnx

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func init() {
	const shared = " nodes_featureids nodes_modes nodes_truenodeids nodes_falsenodeids nodes_missing_value_tracks_true nodes_hitrates "
	const older = shared + "nodes_treeids nodes_nodeids nodes_values nodes_values_as_tensor nodes_hitrates_as_tensor base_values base_values_as_tensor" + postTransform
	register(map[string]operator{
		"ai.onnx.ml.TreeEnsembleRegressor": {treeRegressor, "X",
			"n_targets aggregate_function=sum|average|min|max target_treeids target_nodeids target_ids target_weights target_weights_as_tensor" + older},
		"ai.onnx.ml.TreeEnsembleClassifier": {treeClassifier, "X",
			"classlabels_int64s class_treeids class_nodeids class_ids class_weights class_weights_as_tensor" + older},
		"ai.onnx.ml.TreeEnsemble": {treeEnsemble, "X",
			"n_targets aggregate_function post_transform tree_roots nodes_splits nodes_trueleafs nodes_falseleafs membership_values leaf_targetids leaf_weights" + shared},
	})
}

func treeRegressor(c *call) tensor {
	x := singleOrDouble(c.exampleRows())
	f := c.listedForest("target", x.DType(), c.count("n_targets"))
	f.aggregate = c.string("aggregate_function", "sum")
	return transformed(c.plusBase(f.scores(x)).Cast(graph.Float32), c.postTransform())
}

func treeClassifier(c *call) tensor {
	x, labels, transform := singleOrDouble(c.exampleRows()), c.classLabels("classlabels_int64s"), c.postTransform()
	f := c.listedForest("class", x.DType(), len(labels))
	if ids := c.ints("class_ids"); len(labels) != 2 || slices.Contains(ids, 0) && slices.Contains(ids, 1) || len(c.numbers("base_values")) > 1 {
		scores := c.plusBase(f.scores(x))
		return c.classified(labels, scores.ArgMax(1), transformed(scores.Cast(graph.Float32), transform))
	}

	// One score stands for two classes. It is the second one's probability if no weight is negative, and otherwise its margin.
	for _, n := range f.nodes {
		for i := range n.weights {
			n.weights[i].target = 0
		}
	}
	f.targets = 1
	score := c.plusBase(f.scores(x)).Cast(graph.Float32)
	other := score.Neg()
	if transform != "logistic" && !slices.ContainsFunc(c.numbers("class_weights"), func(weight float64) bool { return weight < 0 }) {
		other = other.Add(1)
	}
	return c.classified(labels, score.Greater(other).Squeeze(1), transformed(ops.Concat(1, other, score), transform))
}

func (c *call) plusBase(scores tensor) tensor {
	base := c.numbers("base_values")
	if len(base) == 0 {
		return scores
	}
	require(scores.Dim(1).Is(len(base)), "there are %d base_values for %v scores", len(base), scores.Dim(1))
	return scores.Add(floatTable(c.g, scores.DType(), base, len(base)))
}

// numbers returns an attribute that may be a list or a tensor, and in that case may have another name.
func (c *call) numbers(name string) []float64 {
	if c.has(name + "_as_tensor") {
		name += "_as_tensor"
	}
	if !c.has(name) || c.attributes[name].Tensor == nil {
		return c.floats(name)
	}
	a := c.attributes[name].Tensor.Array.Clone()
	require(a.Err() == nil, "the attribute %s: %v", name, a.Err())
	return each(span(0, a.Len()), func(i int) float64 { return a.Item(i).Float64() })
}

// tests returns the nodes with what all the ensembles' attributes say of them.
func (c *call) tests(thresholds string, count int) []treeNode {
	features, values := column("nodes_featureids", c.ints, count), column(thresholds, c.numbers, count)
	yes, no := column("nodes_truenodeids", c.ints, count), column("nodes_falsenodeids", c.ints, count)
	missing := make([]int, count)
	if name := "nodes_missing_value_tracks_true"; len(c.ints(name)) > 0 {
		missing = column(name, c.ints, count)
	}
	return each(span(0, count), func(i int) treeNode {
		return treeNode{feature: features[i], threshold: values[i], missingYes: missing[i] != 0, yes: yes[i], no: no[i]}
	})
}

// listedForest reads the older operators, which name a node by its tree and a number. A tree's first node is its root.
func (c *call) listedForest(leaves string, dtype graph.DType, targets int) *forest {
	trees := c.ints("nodes_treeids")
	f := &forest{dtype: dtype, targets: targets, nodes: c.tests("nodes_values", len(trees))}
	places, rooted := make(map[[2]int]int, len(trees)), map[int]bool{}
	for i, id := range column("nodes_nodeids", c.ints, len(trees)) {
		_, taken := places[[2]int{trees[i], id}]
		require(!taken, "tree %d has node %d twice", trees[i], id)
		if places[[2]int{trees[i], id}] = i; !rooted[trees[i]] {
			f.roots, rooted[trees[i]] = append(f.roots, i), true
		}
	}
	find := func(tree, id int) int {
		place, ok := places[[2]int{tree, id}]
		require(ok, "tree %d has no node %d", tree, id)
		return place
	}
	for i, mode := range column("nodes_modes", c.strings, len(trees)) {
		if n := &f.nodes[i]; mode == "leaf" {
			*n = treeNode{isLeaf: true}
		} else {
			n.yes, n.no = find(trees[i], n.yes), find(trees[i], n.no)
			*n = f.test(mode, *n)
		}
	}
	owners := c.ints(leaves + "_treeids")
	ids, feeds := column(leaves+"_nodeids", c.ints, len(owners)), column(leaves+"_ids", c.ints, len(owners))
	for i, weight := range column(leaves+"_weights", c.numbers, len(owners)) {
		require(feeds[i] >= 0 && feeds[i] < targets, "a leaf has a weight for %s %d of %d", leaves, feeds[i], targets)
		if n := &f.nodes[find(owners[i], ids[i])]; n.isLeaf { // some converters give the other nodes weights too
			n.weights = append(n.weights, leafWeight{feeds[i], weight})
		}
	}
	return f
}

func treeEnsemble(c *call) tensor {
	x, modes, targets := singleOrDouble(c.exampleRows()), c.numbers("nodes_modes"), c.ints("leaf_targetids")
	f := &forest{dtype: x.DType(), targets: c.count("n_targets"), roots: c.ints("tree_roots"), nodes: c.tests("nodes_splits", len(modes))}
	f.aggregate = numbered("aggregate_function", c.int("aggregate_function", 1), "average", "sum", "min", "max")
	for i, weight := range column("leaf_weights", c.numbers, len(targets)) {
		require(targets[i] >= 0 && targets[i] < f.targets, "a leaf has a weight for target %d of %d", targets[i], f.targets)
		f.nodes = append(f.nodes, treeNode{isLeaf: true, weights: []leafWeight{{targets[i], weight}}})
	}
	find := func(id, isLeaf int) int {
		if isLeaf != 0 {
			require(id >= 0 && id < len(targets), "there is no leaf %d", id)
			return len(modes) + id
		}
		require(id >= 0 && id < len(modes), "there is no node %d", id)
		return id
	}
	for _, root := range f.roots {
		find(root, 0)
	}
	yesLeaf, noLeaf := column("nodes_trueleafs", c.ints, len(modes)), column("nodes_falseleafs", c.ints, len(modes))
	members := c.numbers("membership_values")
	for i, number := range modes {
		n := f.nodes[i]
		n.yes, n.no = find(n.yes, yesLeaf[i]), find(n.no, noLeaf[i])
		mode := numbered("nodes_modes", int(number), "branch_leq", "branch_lt", "branch_gte", "branch_gt", "branch_eq", "branch_neq", "member")
		if mode != "member" {
			f.nodes[i] = f.test(mode, n)
			continue
		}
		require(len(members) > 0, "membership_values has too few sets")
		end := slices.IndexFunc(members, math.IsNaN)
		if end < 0 {
			end = len(members)
		}
		n = f.membership(n, slices.Sorted(slices.Values(members[:end])))
		f.nodes[i], members = n, members[min(end+1, len(members)):]
	}
	return transformed(f.scores(x), numbered("post_transform", c.int("post_transform", 0), "none", "softmax", "logistic", "softmax_zero", "probit"))
}

// membership returns a node that leads where n does, by whether its feature is in an ordered set. It adds nodes that bisect the set.
func (f *forest) membership(n treeNode, set []float64) treeNode {
	if len(set) <= 1 {
		n.threshold = append(slices.Clip(set), math.NaN())[0]
		return f.test("branch_eq", n)
	}
	half := len(set) / 2
	below, above := f.membership(n, set[:half]), f.membership(n, set[half:])
	f.nodes = append(f.nodes, below, above)
	n.threshold, n.yes, n.no = set[half-1], len(f.nodes)-2, len(f.nodes)-1
	return f.test("branch_leq", n)
}

// numbered returns the choice that an attribute names by its place.
func numbered(attribute string, number int, choices ...string) string {
	require(number >= 0 && number < len(choices), "the attribute %s cannot be %d", attribute, number)
	return choices[number]
}
