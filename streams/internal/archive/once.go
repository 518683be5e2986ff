package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// putFileOnce writes under a passing name, and links that to the key. fileblob would look for the key
// and then rename, and a node that was frozen between the two would replace another's manifest.
func (b *Bucket) putFileOnce(ctx context.Context, key string, content []byte) error {
	passing := key + "." + rand.Text() + ".tmp"
	if err := b.write(ctx, passing, content, false); err != nil {
		return err
	}
	from := filepath.Join(b.url.Path, passing)
	defer os.Remove(from)
	switch err := os.Link(from, filepath.Join(b.url.Path, key)); {
	case errors.Is(err, fs.ErrExist):
		return errors.New("another node has just written " + path.Base(key) + " in the archive")
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM):
		// Some file systems have no links.
		return b.write(ctx, key, content, true)
	case err != nil:
		return b.explain("write", key, err)
	}
	return b.explain("write", key, b.syncFolders(key))
}

// HasManifest reports whether the round of that number is there.
func (b *Bucket) HasManifest(ctx context.Context, number int64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	exists, err := b.blobs.Exists(ctx, manifestKey(number))
	return exists, b.explain("look for", manifestKey(number), err)
}
