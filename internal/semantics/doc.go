// Package semantics tests what results must be, through the public API and on every target.
//
// Each example stands for its whole kind. It is tried below and above the vector
// width and the threading threshold, from inputs and from constants, with and
// without its intermediate values as outputs, and on a second run.
package semantics
