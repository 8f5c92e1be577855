package filesystem

import (
	"context"
	"errors"
	"io"
)

// FS is what a disk and an object store have in common. Names are those that
// [Lookup] returns: paths on the local disk, whole URLs elsewhere. Methods may
// be called concurrently. Their errors name the file, and match
// [io/fs.ErrNotExist], [io/fs.ErrExist] and [io/fs.ErrPermission] where those apply.
type FS interface {
	// Open opens a file for reading. The context covers all reads of it.
	Open(ctx context.Context, name string) (File, error)
	// Create starts a file that replaces any other of that name. On a [Disk]
	// its directory must exist. The context covers all writes to it.
	Create(ctx context.Context, name string) (Writer, error)
	// CreateNew is like Create, but if the name is taken either it or the
	// writer's Close fails with ErrExist.
	CreateNew(ctx context.Context, name string) (Writer, error)
	// Stat describes a file or a directory, following symbolic links.
	Stat(ctx context.Context, name string) (Info, error)
	// List describes the entries directly in a directory, sorted by name,
	// without following symbolic links. In an object store a directory is a
	// prefix, and one that holds nothing may list as empty or not exist.
	List(ctx context.Context, dir string) ([]Info, error)
	// Remove removes a file or an empty directory. Removing a name that does
	// not exist is not an error.
	Remove(ctx context.Context, name string) error
}

// Disk is a file system with real directories, cheap renames and locks.
type Disk interface {
	FS
	// Mkdir makes one directory, or fails with ErrExist.
	Mkdir(ctx context.Context, name string) error
	// Rename atomically moves a file or a directory, replacing a file at to.
	Rename(ctx context.Context, from, to string) error
	// Exchange atomically swaps two directories, having given staged the
	// permissions of target. It fails with [errors.ErrUnsupported] where the
	// system cannot, or where target would lose something, such as its owner.
	Exchange(ctx context.Context, staged, target string) error
	// Lock creates the file if need be and holds it until Close or the end of
	// the process. It fails with [ErrLocked] if it is held, by this process or
	// another, and with [errors.ErrUnsupported] where there are no locks. The
	// holder may remove the file before Close.
	Lock(ctx context.Context, name string) (io.Closer, error)
	// Resolve returns the absolute name of an existing file, free of
	// symbolic links.
	Resolve(ctx context.Context, name string) (string, error)
}

// ObjectStore is a file system with no renames, in which a file appears whole
// when its writer is closed.
type ObjectStore interface {
	FS
	// Copy copies a file within the store. The copy appears whole.
	Copy(ctx context.Context, from, to string) error
	// DropUploads frees what writers that were neither closed nor aborted
	// have left anywhere below a directory.
	DropUploads(ctx context.Context, dir string) error
}

// ErrLocked reports that a lock is held.
var ErrLocked = errors.New("locked")

// Kind tells files from other directory entries.
type Kind uint8

// The kinds of directory entry.
const (
	Regular Kind = iota
	Directory
	Symlink
	// Special is a device, a pipe or a socket.
	Special
)

// Info describes a directory entry.
type Info struct {
	// Name is the last element of the entry's name.
	Name string
	Kind Kind
	// Size is a regular file's length in bytes.
	Size int64
	// Stamp changes when a regular file is modified or replaced. It is only
	// good for comparing with another stamp of the same name.
	Stamp string
}

// File is a file open for reading. It may be read concurrently.
type File interface {
	io.ReaderAt
	io.Closer
	// Info describes the file as it was when opened.
	Info() Info
	// Stream reads up to length bytes from offset, in order. In an object
	// store it costs one request, where each ReadAt costs one.
	Stream(offset, length int64) (io.ReadCloser, error)
}

// Writer is a file being written. It need not buffer small writes.
type Writer interface {
	io.Writer
	// Close finishes the file.
	Close() error
	// Abort gives up in place of Close, and removes what was written. After
	// Close it does nothing.
	Abort()
}
