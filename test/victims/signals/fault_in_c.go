// Go prints its own traceback for a fault in C, but only if it finds the default action.
package main

// static void store(int *volatile target) { *target = 1; }
import "C"

func main() {
	C.store(nil)
}
