//go:build !linux && !darwin

package main

import "os"

func adoptOrphans() error { return nil }

// peak is 0, which stands for unknown.
func peak(*os.ProcessState) int64 { return 0 }
