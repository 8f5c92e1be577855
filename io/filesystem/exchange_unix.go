//go:build linux || darwin

package filesystem

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func exchange(staged, target string) error {
	s, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	t, err := os.Lstat(target)
	if err != nil {
		return err
	}
	if wd, err := os.Stat("."); err == nil && os.SameFile(wd, t) {
		return errors.ErrUnsupported // the process would be left in the old directory
	}
	if !s.IsDir() || !t.IsDir() || owner(s) != owner(t) || !maps.Equal(attributes(staged), attributes(target)) {
		return errors.ErrUnsupported
	}
	if s.Mode() != t.Mode() {
		if err := os.Chmod(staged, t.Mode()); err != nil {
			return err
		}
	}
	err = swapNames(staged, target)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EPERM) {
		return errors.ErrUnsupported
	}
	return err
}

func owner(st fs.FileInfo) [2]uint32 {
	sys := st.Sys().(*syscall.Stat_t)
	return [2]uint32{sys.Uid, sys.Gid}
}

// attributes returns the extended attributes that can be read, which on Linux
// include access control lists.
func attributes(name string) map[string]string {
	buf := make([]byte, 64<<10)
	n, err := unix.Listxattr(name, buf)
	if err != nil {
		return nil
	}
	attrs := map[string]string{}
	for key := range strings.SplitSeq(string(buf[:n]), "\x00") {
		if n, err := unix.Getxattr(name, key, buf); err == nil {
			attrs[key] = string(buf[:n])
		}
	}
	return attrs
}
