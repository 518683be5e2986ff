package codec

import (
	"encoding/binary"
	"errors"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// An Image is a row encoded once, exact values included. Under one codec, equal rows have equal images.
type Image []byte

// An image's last byte tells its layout. Both parts are Avro, ready to be copied into an envelope.
const (
	rowOnly   = 0 // the row's record
	withExact = 1 // the row's record, the map of exact values, and that map's size in four bytes
)

var noExact = []byte{value.EndOfBlocks}

func split(image Image) (row, exact []byte, ok bool) {
	last := len(image) - 1
	if last >= 0 && image[last] == rowOnly {
		return image[:last], noExact, true
	}
	if end := last - 4; end >= 0 && image[last] == withExact {
		if start := int64(end) - int64(binary.BigEndian.Uint32(image[end:])); start >= 0 {
			return image[:start], image[start:end], true
		}
	}
	return nil, nil, false
}

// AppendImage appends a row's Image. After an error, dst is as it was.
func (c *Codec) AppendImage(dst []byte, row model.Row) ([]byte, error) {
	if err := c.checkWidth(row); err != nil {
		return dst, err
	}
	out, misfits := dst, make([]int, 0, 16)
	for i, text := range row {
		f, mark, fits := &c.fields[i], len(out), false
		if text == nil && !f.inKey {
			out = append(out, value.FirstBranch)
			continue
		}
		if !f.required {
			out = append(out, value.SecondBranch)
		}
		if text != nil {
			out, fits = f.Encode(out, text)
		}
		if !fits {
			if err := c.checkMisfit(i, text); err != nil {
				return dst, err
			}
			out, misfits = append(out[:mark], value.FirstBranch), append(misfits, i)
		}
	}
	if len(misfits) == 0 {
		return append(out, rowOnly), nil
	}

	mark := len(out)
	out = value.AppendLong(out, int64(len(misfits)))
	for _, i := range misfits {
		out = value.AppendString(value.AppendString(out, c.fields[i].avroName), row[i])
	}
	out = append(out, value.EndOfBlocks)
	return append(binary.BigEndian.AppendUint32(out, uint32(len(out)-mark)), withExact), nil
}

// DecodeImage returns the row of an image that this codec made. The row shares no memory with the image.
func (c *Codec) DecodeImage(image Image) (model.Row, error) {
	row, exact, ok := split(image)
	if !ok {
		return nil, c.undecodable("a stored row", errors.New("its last bytes are damaged"))
	}
	rows, r, exactReader := c.wholeRow(len(image)), value.NewReader(row), value.NewReader(exact)
	rows.read(&r)
	rows.readExact(&exactReader)
	if err := errors.Join(r.Close(), exactReader.Close(), rows.checkKey()); err != nil {
		return nil, c.undecodable("a stored row", err)
	}
	return rows.values, nil
}
