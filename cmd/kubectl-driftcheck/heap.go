package main

import (
	"os"
	"runtime/debug"
)

// ballast counts as live memory, but is never touched and so takes none.
var ballast []byte

// paceCollector lets the heap grow by 40% and some 40 MiB between collections.
// Go's default of 100% collects too often on a small input, and doubles the memory of a large one.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	ballast = make([]byte, 96<<20)
	debug.SetGCPercent(40)
}
