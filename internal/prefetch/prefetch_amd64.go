package prefetch

import "unsafe"

//go:noescape
func indexed(base unsafe.Pointer, width uintptr, rows *int32, n int)
