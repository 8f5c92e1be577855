//go:build unix && !aix

package filesystem

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// openFlags keeps the opening of a named pipe from waiting for a writer, and
// saves package os the calls with which it would set and clear the flag.
const openFlags = syscall.O_NONBLOCK

func inode(st fs.FileInfo) uint64 {
	if sys, ok := st.Sys().(*syscall.Stat_t); ok {
		return sys.Ino
	}
	return 0
}

func lock(name string) (io.Closer, error) {
	for {
		f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = f.Close()
			switch {
			case errors.Is(err, unix.EWOULDBLOCK):
				err = ErrLocked
			case errors.Is(err, unix.ENOLCK):
				err = errors.ErrUnsupported
			}
			return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
		}
		// The last holder may have removed the file after it was opened here.
		held, err := f.Stat()
		if err == nil {
			var named fs.FileInfo
			if named, err = os.Stat(name); err == nil && os.SameFile(held, named) {
				return f, nil
			}
		}
		_ = f.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}
