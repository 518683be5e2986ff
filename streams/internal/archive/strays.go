package archive

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// pendingFolder has a mark for each round that may have files which no manifest lists.
const pendingFolder = "pending"

// filePrefix is the round's own, so that two writers never replace each other's files.
func (m Manifest) filePrefix() string { return fmt.Sprintf("%010d-%s-", m.Number, m.Round) }

func (r *round) newPath(folder string) string {
	r.named++
	return fmt.Sprintf("%s/%s%d.avro", folder, r.manifest.filePrefix(), r.named)
}

func (r *round) markKey() string { return pendingFolder + "/" + r.manifest.filePrefix() }

func (r *round) store(ctx context.Context, file *container) (File, error) {
	if !r.marked {
		if err := r.bucket.put(ctx, r.markKey(), []byte("pending\n"), false); err != nil {
			return File{}, err
		}
		r.marked = true
	}
	r.stored = append(r.stored, file.Path)
	return file.store(ctx, r.bucket)
}

// discard removes the files that were stored after the first kept.
func (r *round) discard(ctx context.Context, kept int) error {
	err := r.bucket.removeAll(ctx, r.stored[kept:])
	r.stored = r.stored[:kept]
	return err
}

// sweep removes the files of rounds that lost their number to another. Until some manifest has
// that number, a round may only be slow.
func (r *round) sweep(ctx context.Context) error {
	marks, err := r.bucket.list(ctx, pendingFolder, func(string) bool { return true })
	if err != nil {
		return err
	}
	var done, lost []string
	for _, mark := range marks {
		digits, _, _ := strings.Cut(path.Base(mark), "-")
		number, _ := strconv.ParseInt(digits, 10, 64)
		if mark == r.markKey() {
			done = append(done, mark)
		} else if number <= r.State.Number {
			var winner Manifest
			if sum, err := r.bucket.getSealed(ctx, manifestKey(number), &winner); err != nil || sum == "" {
				continue
			}
			if done = append(done, mark); !strings.HasPrefix(path.Base(mark), winner.filePrefix()) {
				lost = append(lost, path.Base(mark))
			}
		}
	}
	var strays []string
	for _, folder := range []string{tablesFolder, lakeFolder} {
		if len(lost) == 0 {
			break
		}
		found, err := r.bucket.list(ctx, folder, func(key string) bool {
			return slices.ContainsFunc(lost, func(prefix string) bool { return strings.HasPrefix(path.Base(key), prefix) })
		})
		if err != nil {
			return err
		}
		strays = append(strays, found...)
	}
	r.swept = true
	return r.bucket.removeAll(ctx, append(strays, done...))
}

func (b *Bucket) removeAll(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if err := b.remove(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
