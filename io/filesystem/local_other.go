//go:build (!unix && !windows) || aix

package filesystem

import (
	"errors"
	"io"
	"io/fs"
)

const openFlags = 0

func inode(fs.FileInfo) uint64 { return 0 }

func lock(name string) (io.Closer, error) {
	return nil, &fs.PathError{Op: "lock", Path: name, Err: errors.ErrUnsupported}
}
