// Spends its time in a leaf that has no frame, two calls beneath main.
package main

var sink uint64

//go:noinline
func inner(value uint64) uint64 {
	for i := 0; i < 100000; i++ {
		value = value*6364136223846793005 + 1
	}
	return value
}

//go:noinline
func outer() {
	sink = inner(sink)
}

func main() {
	for i := 0; i < 1000; i++ {
		outer()
	}
}
