package onnx

// span returns the integers from first up to end.
func span(first, end int) (list []int) {
	for i := first; i < end; i++ {
		list = append(list, i)
	}
	return list
}

func each[T, U any](list []T, f func(T) U) []U {
	results := make([]U, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}

func pick[T any](list []T, places []int) []T { return each(places, func(i int) T { return list[i] }) }
