package tabular

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func (s *scan) readJSON(in *input) error {
	stream, path, visit := newJSONStream(in), s.dialect.Path, s.visitJSON
	if visit == nil {
		visit = (&jsonFields{scan: s}).visit
	}
	record := func() error {
		value, at, err := stream.value()
		if err != nil {
			return err
		}
		stream.records++
		at.Record = stream.records
		return visit(value, at)
	}
	for wasArray := false; ; {
		if more, err := stream.more(); err != nil || !more {
			return err
		}
		if s.dialect.Format == formatJSONL && len(path) == 0 {
			if err := record(); err != nil {
				return err
			}
			continue
		}
		if wasArray {
			return stream.trailing()
		}
		wasArray = stream.decoder.PeekKind() == '[' && s.dialect.Format == formatJSON
		if found, err := stream.follow(path, record); err != nil {
			return err
		} else if !found && len(path) == 0 {
			return refuse(stream.place(), "the JSON has a lone value where records were expected; it may be an error message")
		} else if !found {
			return refuse(stream.place(), "the JSON has no array or object at %q; it may be an error message, or --path may be wrong", strings.Join(path, "."))
		}
	}
}

// jsonFields turns the members of a record into cells.
type jsonFields struct {
	scan    *scan
	decoder jsontext.Decoder
	source  bytes.Buffer
	texts   []byte
	key     []byte
}

func (f *jsonFields) visit(record []byte, at Place) error {
	if record[0] != '{' {
		return refuse(at, "the record %s is not an object, so it has no column names; select objects with --path, or reshape it with a transform", excerpt(record))
	}
	f.source.Reset()
	f.source.Write(record)
	f.decoder.Reset(&f.source, jsontext.AllowDuplicateNames(true))
	f.texts = f.texts[:0]
	clear(f.scan.cells)
	// The stream has checked the syntax, so the decoder cannot fail.
	for _, _ = f.decoder.ReadToken(); f.decoder.PeekKind() == '"'; {
		name, _ := f.decoder.ReadValue()
		f.key, _ = jsontext.AppendUnquote(f.key[:0], name)
		value, err := f.cell()
		if err == nil && (bytes.IndexByte(f.key, 0) >= 0 || bytes.IndexByte(value.text, 0) >= 0) {
			err = errNUL
		}
		if err != nil {
			return refuse(at, "field %q cannot be stored: %v", columnName(string(f.key)), err)
		}
		if err := f.scan.setField(f.key, value, at); err != nil {
			return err
		}
	}
	return f.scan.visit(f.scan.cells, at)
}

func (f *jsonFields) cell() (value cell, err error) {
	start, kind := len(f.texts), f.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		if f.texts, err = appendJSONB(f.texts, &f.decoder); err != nil {
			return value, err
		}
		return cell{nestedValue, f.texts[start:]}, nil
	}
	raw, err := f.decoder.ReadValue()
	switch kind {
	case 'n':
		value.kind = explicitNull
	case '"':
		value.kind = jsonString
		f.texts, err = jsontext.AppendUnquote(f.texts, raw)
	case '0':
		value.kind, f.texts = jsonNumber, append(f.texts, raw...)
	default:
		value.kind, f.texts = jsonBoolean, append(f.texts, raw...)
	}
	value.text = f.texts[start:]
	return value, err
}
