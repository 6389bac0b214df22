package golden

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// RequireCoverage fails unless each exported function and method of the package under test has
// a case or is exempt. A method is named Type.Method, and one of Tensor's by its own name alone.
func RequireCoverage(t *testing.T, cases Cases, exempt ...string) {
	covered := slices.Clone(exempt)
	for name := range cases {
		function, _, _ := strings.Cut(name, "/")
		covered = append(covered, function)
	}
	slices.Sort(covered)
	require.ElementsMatch(t, exported(t), slices.Compact(covered), "list A is what the package exports, and list B what has a case")
}

func exported(t *testing.T) (names []string) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	for _, path := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || !function.Name.IsExported() {
				continue
			}
			name := function.Name.Name
			if function.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + name
			}
			if token.IsExported(name) {
				names = append(names, strings.TrimPrefix(name, "Tensor."))
			}
		}
	}
	return names
}
