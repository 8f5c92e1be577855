package filesystem_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/io/filesystem"
)

type namedFS struct {
	filesystem.FS
	name string
}

func TestLookup(t *testing.T) {
	ctx := t.Context()
	for in, want := range map[string]string{
		"a/b%20c":                "a/b%20c",
		"dir/x://y":              "dir/x://y",
		"C://data":               "C://data",
		"file:///a%20b/?.txt":    filepath.FromSlash("/a b/?.txt"),
		"FILE://localhost/50%.x": filepath.FromSlash("/50%.x"),
	} {
		fsys, name, err := filesystem.Lookup(ctx, in)
		require.NoError(t, err)
		assert.Equal(t, filesystem.Local(), fsys)
		assert.Equal(t, want, name)
	}
	_, _, err := filesystem.Lookup(ctx, "file://data/x")
	assert.ErrorContains(t, err, "file:///data/x")
	_, _, err = filesystem.Lookup(ctx, "gs://bucket/x")
	assert.ErrorContains(t, err, "no file system serves gs://")

	filesystem.Register("test", namedFS{name: "registered"})
	fsys, name, err := filesystem.Lookup(ctx, "Test://b/K")
	require.NoError(t, err)
	assert.Equal(t, namedFS{name: "registered"}, fsys)
	assert.Equal(t, "test://b/K", name)
	for scheme, name := range map[string]string{"test": "test://b/k", "file": "plain"} {
		fsys, _, err = filesystem.Lookup(filesystem.With(ctx, scheme, namedFS{name: "override"}), name)
		require.NoError(t, err)
		assert.Equal(t, namedFS{name: "override"}, fsys)
	}
}

func TestLocalFiles(t *testing.T) {
	ctx, disk, dir := t.Context(), filesystem.Local(), t.TempDir()
	name := filepath.Join(dir, "f")
	w, err := disk.CreateNew(ctx, name)
	require.NoError(t, err)
	_, err = io.WriteString(w, "0123456789")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	w.Abort() // too late
	_, err = disk.CreateNew(ctx, name)
	assert.ErrorIs(t, err, fs.ErrExist)
	w, err = disk.Create(ctx, name+"2")
	require.NoError(t, err)
	w.Abort()

	f, err := disk.Open(ctx, name)
	require.NoError(t, err)
	entries, err := disk.List(ctx, dir)
	require.NoError(t, err)
	assert.Equal(t, []filesystem.Info{f.Info()}, entries)
	s, err := f.Stream(3, 4)
	require.NoError(t, err)
	data, err := io.ReadAll(s)
	require.NoError(t, err)
	assert.Equal(t, "3456", string(data))
	require.NoError(t, f.Close())

	_, err = disk.Open(ctx, dir)
	assert.Error(t, err)
	assert.ErrorIs(t, disk.Remove(ctx, dir), fs.ErrExist)
	assert.NoError(t, disk.Remove(ctx, name))
	assert.NoError(t, disk.Remove(ctx, name))
}

func TestLock(t *testing.T) {
	ctx, disk, name := t.Context(), filesystem.Local(), filepath.Join(t.TempDir(), "lock")
	for range 2 {
		lock, err := disk.Lock(ctx, name)
		require.NoError(t, err)
		_, err = disk.Lock(ctx, name)
		assert.ErrorIs(t, err, filesystem.ErrLocked)
		require.NoError(t, lock.Close())
	}
}

func TestExchange(t *testing.T) {
	ctx, disk, dir := t.Context(), filesystem.Local(), t.TempDir()
	staged, target := filepath.Join(dir, "staged"), filepath.Join(dir, "target")
	require.NoError(t, os.MkdirAll(filepath.Join(staged, "new"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(target, "old"), 0o700))
	err := disk.Exchange(ctx, staged, target)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this file system cannot exchange directories on " + runtime.GOOS)
	}
	require.NoError(t, err)
	assert.DirExists(t, filepath.Join(target, "new"))
	assert.DirExists(t, filepath.Join(staged, "old"))
	st, err := os.Stat(target)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), st.Mode().Perm())

	t.Chdir(target)
	assert.ErrorIs(t, disk.Exchange(ctx, staged, target), errors.ErrUnsupported)
}
