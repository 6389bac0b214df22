package memory

import "fmt"

// Format prints a number of bytes for people, as 3.25 KiB.
func Format(n int) string {
	size, unit := float64(n), -1
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	if unit < 0 {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.4g %ciB", size, "KMGTPE"[unit])
}
