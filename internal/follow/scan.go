package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// headBytes is how much of a file's start tells it from others.
const headBytes = 512

// entry is a file as the directory lists it.
type entry struct {
	name     string
	id       uint64
	size     int64
	modified time.Time
	// taken is set once the entry is known to be one of the reader's files.
	taken bool
}

// follows reports whether a name is that of the log, or of a rotated part of it.
func (r *reader) follows(name string) bool {
	if r.base == "" {
		return name[0] != '.' && name[0] != '_' && !compressed(name)
	}
	// A rotated name has a number or a date next, which app.log.lock and app.logger have not.
	rest, ok := strings.CutPrefix(name, r.base)
	rest = strings.TrimLeft(rest, ".-_")
	return name == r.base || ok && !compressed(name) && (rest == "old" || rest != "" && rest[0] >= '0' && rest[0] <= '9')
}

// list returns the files, oldest first.
func (r *reader) list() ([]*entry, error) {
	names, err := os.ReadDir(r.dir)
	if err != nil {
		return nil, err
	}
	var entries []*entry
	for _, n := range names {
		if !r.follows(n.Name()) {
			continue
		}
		path := filepath.Join(r.dir, n.Name())
		info, err := os.Stat(path)
		var id uint64
		if err == nil && info.Mode().IsRegular() {
			if id, err = identify(path, info); err == nil {
				entries = append(entries, &entry{name: n.Name(), id: id, size: info.Size(), modified: info.ModTime()})
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int {
		switch {
		case a.name == r.base:
			return 1
		case b.name == r.base:
			return -1
		case r.base != "": // app.log.2 is older than app.log.1
			return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(b.name, a.name))
		}
		return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(a.name, b.name))
	})
	return entries, nil
}

// steadyList lists until two listings agree, so that a rename in between hides no file.
func (r *reader) steadyList() ([]*entry, error) {
	before, err := r.list()
	for tries := 0; err == nil; tries++ {
		var now []*entry
		now, err = r.list()
		ids := map[string]uint64{}
		for _, e := range before {
			ids[e.name] = e.id
		}
		if tries == 100 || len(now) == len(before) && !slices.ContainsFunc(now, func(e *entry) bool { return ids[e.name] != e.id }) {
			return now, err
		}
		before = now
	}
	return nil, err
}

// errMoved says that a file was renamed during a scan.
var errMoved = errors.New("the file has moved")

// head returns the first bytes of a listed file.
func (r *reader) head(e *entry) (string, error) {
	path := filepath.Join(r.dir, e.name)
	f, err := open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errMoved
	} else if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if id, err := identify(path, info); err != nil || id != e.id {
		return "", errMoved
	}
	head, err := io.ReadAll(io.LimitReader(f, headBytes))
	return string(head), err
}

// continues reports whether a listed file starts as f did.
func (r *reader) continues(e *entry, f *file) (bool, error) {
	head, err := r.head(e)
	return strings.HasPrefix(head, f.Head), err
}

// scan brings the files up to date with the directory.
func (r *reader) scan() error {
	for tries := 0; ; tries++ {
		if err := r.tryScan(); !errors.Is(err, errMoved) || tries == 100 {
			return err
		}
	}
}

func (r *reader) tryScan() error {
	entries, err := r.list()
	if err != nil {
		return err
	}
	// Only a change of names needs the care of a second listing.
	byID := index(entries)
	if len(byID) != len(r.files) || slices.ContainsFunc(r.files, func(f *file) bool { return byID[f.ID] == nil }) {
		if entries, err = r.steadyList(); err != nil {
			return err
		}
		byID = index(entries)
	}
	var lost []*file
	for _, f := range r.files {
		e, same := byID[f.ID], false
		if e != nil && !e.taken && e.size >= f.Offset && !f.gone {
			if same = e.size == f.Size && e.modified.Equal(f.modified); !same {
				if same, err = r.continues(e, f); err != nil {
					return err
				}
			}
		}
		if same {
			f.become(e)
		} else {
			lost = append(lost, f)
		}
	}
	for _, f := range lost {
		if err := r.recover(f, entries, byID[f.ID] != nil); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if e.taken || byID[e.id] != e {
			continue
		}
		if copied, err := r.isCopy(e); err != nil {
			return err
		} else if !copied {
			f := &file{Progress: Progress{Name: e.name, Rotated: r.base != "" && e.name != r.base}}
			f.become(e)
			r.files = append(r.files, f)
		}
	}
	return nil
}

// index finds entries by inode. Of two names for one file it keeps the first.
func index(entries []*entry) map[uint64]*entry {
	byID := make(map[uint64]*entry, len(entries))
	for _, e := range slices.Backward(entries) {
		byID[e.id] = e
	}
	return byID
}

func (f *file) become(e *entry) {
	if e.id != f.ID {
		f.close()
	}
	f.Rotated = f.Rotated || e.name != f.Name
	f.ID, f.Name, f.Size, f.modified, f.resumed, e.taken = e.id, e.name, e.size, e.modified, false, true
}

// recover deals with a file that is no longer listed or, if replaced, whose inode holds other lines.
func (r *reader) recover(f *file, entries []*entry, replaced bool) error {
	for _, e := range entries {
		if e.taken || f.Head == "" || f.gone || e.name == f.Name || !strings.HasPrefix(e.name, f.Name) {
			continue
		}
		if copied, err := r.continues(e, f); err != nil {
			return err
		} else if copied {
			// Lines that were read after the copy was made are not in it.
			f.Offset = min(f.Offset, e.size)
			f.become(e)
			return nil
		}
	}
	if f.handle != nil && !replaced { // what was removed can still be read to its end
		info, err := f.handle.Stat()
		if err != nil {
			return err
		}
		if f.gone, f.Size = true, info.Size(); f.Offset < f.Size {
			return nil
		}
	}
	if path := filepath.Join(r.dir, f.Name); f.resumed && f.Name == r.base {
		return fmt.Errorf("%s: the file that was being read is gone, so lines may have been lost", path)
	} else if unread := f.Size - f.Offset; unread > 0 && f.searched < f.Size {
		return fmt.Errorf("%s: it was removed or truncated with %d bytes unread", path, unread)
	}
	f.close()
	r.files = slices.DeleteFunc(r.files, func(other *file) bool { return other == f })
	return nil
}

// isCopy reports whether a new file is a copy of one that has yet to be truncated.
// One that is empty may be too, and has nothing to read anyway.
func (r *reader) isCopy(e *entry) (bool, error) {
	for _, f := range r.files {
		if f.Rotated || f.gone || e.name == f.Name || !strings.HasPrefix(e.name, f.Name) || e.size > f.Size {
			continue
		}
		head, err := r.head(e)
		if err != nil {
			return false, err
		}
		original, err := r.head(&entry{name: f.Name, id: f.ID})
		if err != nil || strings.HasPrefix(original, head) {
			return true, err
		}
		// The original may have been truncated since it was looked at.
		if !strings.HasPrefix(original, f.Head) {
			return false, errMoved
		}
	}
	return false, nil
}
