// Package failsafe lets a Pebble cache outlive a full or failing disk.
package failsafe

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A failsafe keeps the disk's write errors from Pebble, which would retry a flush for ever while
// all writers wait, or end the process if the manifest was hit. It reports the first, and from
// then on drops every write. The disk is then as after a crash, and the store can be closed.
type failsafe struct {
	vfs.FS
	failed atomic.Bool
	report func(error)
}

// Wrap returns files, with report told of the first write that fails.
func Wrap(files vfs.FS, report func(error)) vfs.FS { return &failsafe{FS: files, report: report} }

func (f *failsafe) try(write func() error) error {
	if f.failed.Load() {
		return nil
	}
	if err := write(); err != nil {
		f.report(err)
		f.failed.Store(true)
	}
	return nil
}

func (f *failsafe) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	var file vfs.File
	var err error
	_ = f.try(func() error {
		file, err = f.FS.Create(name, category)
		return err
	})
	if file == nil || err != nil {
		file, err = vfs.NewMem().Create("dropped", category)
	}
	return failsafeFile{file, f}, err
}

func (f *failsafe) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return failsafeFile{dir, f}, nil
}

func (f *failsafe) Rename(from, to string) error {
	return f.try(func() error { return f.FS.Rename(from, to) })
}

func (f *failsafe) Remove(name string) error {
	if f.failed.Load() {
		return nil
	}
	return f.FS.Remove(name)
}

type failsafeFile struct {
	vfs.File
	disk *failsafe
}

func (f failsafeFile) Write(data []byte) (int, error) {
	return len(data), f.disk.try(func() error {
		_, err := f.File.Write(data)
		return err
	})
}

func (f failsafeFile) Sync() error     { return f.disk.try(f.File.Sync) }
func (f failsafeFile) SyncData() error { return f.disk.try(f.File.SyncData) }

func (f failsafeFile) SyncTo(length int64) (whole bool, _ error) {
	err := f.disk.try(func() (err error) {
		whole, err = f.File.SyncTo(length)
		return err
	})
	return whole, err
}

func (f failsafeFile) Close() error {
	err := f.File.Close()
	return f.disk.try(func() error { return err })
}
