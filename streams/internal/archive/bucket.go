// Package archive keeps every change, checkpoint, schema and definition of a lake in files.
//
// Files are written first, and then a numbered manifest that lists them with their checksums and
// with the offsets that they reach. Only a manifest makes a file part of the archive. If we crash
// before manifest 12, copying starts again from 11's offsets, and the files of the first try are removed.
package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // for s3:// URLs
	"gocloud.dev/gcerrors"
)

// requestTimeout turns a store that hangs into an error that status can show.
const requestTimeout = 2 * time.Minute

// credentialOption finds a key among the options, or a login in the endpoint. The SDK's errors would quote either.
var credentialOption = regexp.MustCompile(`(?i)(^|[&;])[\w-]*(secret|token|password|access_?key)[\w-]*=|@|%40`)

// An Address is the checked URL of an archive.
type Address struct{ url *url.URL }

// ParseAddress takes file:///folder or s3://bucket/folder.
func ParseAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "file" && u.Scheme != "s3":
		return Address{}, errors.New("that is no URL of an archive; write file:///folder or s3://bucket/folder")
	case u.User != nil || u.Scheme == "s3" && (strings.Contains(u.Host, ":") || credentialOption.MatchString(u.RawQuery)):
		return Address{}, errors.New("an archive's URL holds no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the server")
	case u.Scheme == "file" && (u.Host != "" && u.Host != "localhost" || !path.IsAbs(u.Path) || u.RawQuery != "" || u.Fragment != ""):
		return Address{}, errors.New("a file URL has three slashes, a whole path and nothing after it, as in file:///var/lib/archive")
	case u.Scheme == "s3" && u.Host == "":
		return Address{}, errors.New("the archive's URL names no bucket; write s3://bucket/folder")
	}
	return Address{u}, nil
}

// String leaves out the options.
func (a Address) String() string { return a.url.Scheme + "://" + a.url.Host + a.url.Path }

// A Bucket is where an archive's files are.
type Bucket struct {
	Address
	blobs    *blob.Bucket
	pageSize int
}

// Open makes a missing folder only if create is true.
func (a Address) Open(ctx context.Context, create bool) (*Bucket, error) {
	bucket := &Bucket{Address: a, pageSize: 1000}
	var err error
	if a.url.Scheme == "file" {
		// A folder is walked again for each page.
		bucket.pageSize = 1 << 20
		bucket.blobs, err = fileblob.OpenBucket(a.url.Path, &fileblob.Options{CreateDir: create, DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	} else {
		bucket.blobs, err = a.openS3(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("open the archive at %s: %w; check that URL, as the server sees it", a, err)
	}
	return bucket, nil
}

func (a Address) openS3(ctx context.Context) (*blob.Bucket, error) {
	options := a.url.Query()
	// We check every file ourselves, and the SDK would log each reply that has no checksum.
	if !options.Has("response_checksum_validation") {
		options.Set("response_checksum_validation", "when_required")
	}
	blobs, err := blob.OpenBucket(ctx, "s3://"+a.url.Host+"?"+options.Encode())
	if folder := strings.Trim(a.url.Path, "/"); err == nil && folder != "" {
		blobs = blob.PrefixedBucket(blobs, folder+"/")
	}
	return blobs, err
}

func (b *Bucket) Close() { _ = b.blobs.Close() }

func (b *Bucket) explain(doing, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s in the archive at %s: %w; check that it is reachable, has room, and lets the server in", doing, key, b.Address, err)
}

// put returns once the content would survive a power cut. With once, it fails if the key exists.
func (b *Bucket) put(ctx context.Context, key string, content []byte, once bool) error {
	if once && b.url.Scheme == "file" {
		return b.putFileOnce(ctx, key, content)
	}
	return b.write(ctx, key, content, once)
}

func (b *Bucket) write(ctx context.Context, key string, content []byte, once bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var file *os.File
	writer, err := b.blobs.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: "application/octet-stream", IfNotExist: once,
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	if err != nil {
		return b.explain("write", key, err)
	}
	if _, err = writer.Write(content); err == nil && file != nil {
		err = file.Sync()
	}
	if err != nil {
		// Closing would otherwise keep the part that was written.
		cancel()
	}
	if closed := writer.Close(); err == nil {
		err = closed
	}
	if err == nil && file != nil {
		err = b.syncFolders(key)
	}
	return b.explain("write", key, err)
}

func (b *Bucket) syncFolders(key string) error {
	for key != "." {
		key = path.Dir(key)
		folder, err := os.Open(filepath.Join(b.url.Path, key))
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// get returns nil for a key that is not there.
func (b *Bucket) get(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	content, err := b.blobs.ReadAll(ctx, key)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, nil
	}
	if content == nil {
		content = []byte{}
	}
	return content, b.explain("read", key, err)
}

func (b *Bucket) remove(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := b.blobs.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return b.explain("remove", key, err)
	}
	return nil
}

// list returns the keys under a folder that match.
func (b *Bucket) list(ctx context.Context, folder string, match func(key string) bool) ([]string, error) {
	var keys []string
	for token := blob.FirstPageToken; len(token) > 0; {
		paging, cancel := context.WithTimeout(ctx, requestTimeout)
		page, next, err := b.blobs.ListPage(paging, token, b.pageSize, &blob.ListOptions{Prefix: folder + "/"})
		if cancel(); err != nil {
			return nil, b.explain("list", folder, err)
		}
		for _, found := range page {
			if match(found.Key) {
				keys = append(keys, found.Key)
			}
		}
		token = next
	}
	return keys, nil
}

// ErrDamaged is wrapped by each error about a file that is missing, or is not as it was written.
var ErrDamaged = errors.New("the archive is damaged")

func (b *Bucket) damaged(key, how string) error {
	return fmt.Errorf("%w: file %s in %s %s; put it back from a copy", ErrDamaged, key, b.Address, how)
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
