package codec

import (
	"fmt"
	"strconv"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// AppendJSON appends a change from DecodeEnvelope as one line of JSON, with no newline.
// Columns have their exact names and plain values, so there is no need for the field exact.
func (c *Codec) AppendJSON(dst []byte, change Change) []byte {
	dst = c.appendRowJSON(append(dst, `{"before":`...), change.Before)
	dst = c.appendRowJSON(append(dst, `,"after":`...), change.After)
	dst = value.AppendJSONString(append(dst, `,"op":`...), string(rune(change.Op)))

	origin := change.Origin
	dst = value.AppendJSONString(append(dst, `,"source":{"connector":`...), origin.Connector)
	dst = value.AppendJSONString(append(dst, `,"name":`...), c.table.Source)
	dst = value.AppendJSONString(append(dst, `,"schema":`...), c.table.Schema)
	dst = value.AppendJSONString(append(dst, `,"table":`...), c.table.Name)
	dst = strconv.AppendBool(append(dst, `,"snapshot":`...), origin.Snapshot)
	if origin.Transaction == "" {
		dst = append(dst, `,"txId":null`...)
	} else {
		dst = value.AppendJSONString(append(dst, `,"txId":`...), origin.Transaction)
	}
	if origin.Committed.IsZero() {
		dst = append(dst, `,"ts_ms":null,"ts_us":null`...)
	} else {
		dst = fmt.Appendf(dst, `,"ts_ms":%d,"ts_us":%d`, origin.Committed.UnixMilli(), origin.Committed.UnixMicro())
	}
	return fmt.Appendf(dst, `,"sequence":%d},"ts_ms":%d}`, origin.Sequence, change.Time.UnixMilli())
}

func (c *Codec) appendRowJSON(dst []byte, row model.Row) []byte {
	if row == nil {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i := range min(len(row), len(c.fields)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(value.AppendJSONString(dst, c.fields[i].column), ':')
		dst = c.fields[i].AppendJSON(dst, row[i])
	}
	return append(dst, '}')
}
