package tabular

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A jsonStream walks a JSON text without holding more than one record.
type jsonStream struct {
	decoder *jsontext.Decoder
	tracker *tracker
	records int64
}

func newJSONStream(in *input) *jsonStream {
	t := &tracker{in: in}
	return &jsonStream{decoder: jsontext.NewDecoder(t), tracker: t}
}

func (j *jsonStream) place() Place { return j.tracker.advance(j.decoder.InputOffset()) }

// explain turns the decoder's error into a problem, unless it came from beneath.
func (j *jsonStream) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case j.tracker.err != nil:
		return j.tracker.err
	case !isSyntax || errors.Is(err, io.ErrUnexpectedEOF):
		return refuse(j.tracker.in.text.place(), "the JSON is cut off before its end; fetch or export the file again")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return refuse(j.tracker.advance(syntax.ByteOffset), "an object has the field %s twice; remove one", excerpt(syntax.JSONPointer.LastToken()))
	}
	return refuse(j.tracker.advance(syntax.ByteOffset), "the JSON is not valid: %s; correct it, or give --format if the file is not JSON", excerpt(syntax.Err.Error()))
}

func (j *jsonStream) token() (jsontext.Token, error) {
	token, err := j.decoder.ReadToken()
	if err != nil {
		return token, j.explain(err)
	}
	if j.place(); j.decoder.StackDepth() > maxDepth {
		return token, tooDeep(j.place())
	}
	return token, nil
}

func tooDeep(at Place) error {
	return refuse(at, "values are nested deeper than the limit of %d levels; flatten them", maxDepth)
}

func (j *jsonStream) value() (jsontext.Value, Place, error) {
	value, err := j.decoder.ReadValue()
	if err != nil {
		return nil, Place{}, j.explain(err)
	}
	at := j.tracker.advance(j.decoder.InputOffset() - int64(len(value)))
	j.place()
	return value, at, nil
}

// skip passes over a value of any size.
func (j *jsonStream) skip() error {
	for depth := j.decoder.StackDepth(); ; {
		if _, err := j.token(); err != nil || j.decoder.StackDepth() == depth {
			return err
		}
	}
}

// more reports whether another top-level value follows.
func (j *jsonStream) more() (bool, error) {
	if j.decoder.PeekKind() != 0 {
		return true, nil
	}
	if _, err := j.decoder.ReadToken(); !atEnd(err) {
		return false, j.explain(err)
	}
	return false, nil
}

// each calls visit before every element of the array, or every value of the object, that comes next. Visit must read it.
func (j *jsonStream) each(visit func(name string) error) error {
	opening, err := j.token()
	if err != nil {
		return err
	}
	isObject := opening.Kind() == '{'
	for kind := j.decoder.PeekKind(); kind != ']' && kind != '}' && kind != 0; kind = j.decoder.PeekKind() {
		var name string
		if isObject {
			token, err := j.token()
			if err != nil {
				return err
			}
			name = token.String()
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	_, err = j.token()
	return err
}

// follow calls record before each value that the path selects, and reports whether the path exists.
func (j *jsonStream) follow(path []string, record func() error) (found bool, err error) {
	switch kind := j.decoder.PeekKind(); {
	case kind == '[' && len(path) == 0:
		return true, j.each(func(string) error { return record() })
	case kind == '{' && len(path) == 0:
		return true, record()
	case kind != '[' && kind != '{':
		return false, j.skip()
	default:
		empty := true
		err = j.each(func(name string) error {
			empty = false
			rest := path
			if kind == '{' {
				if rest = path[1:]; name != path[0] {
					return j.skip()
				}
			}
			inside, err := j.follow(rest, record)
			found = found || inside
			return err
		})
		return found || empty && kind == '[', err
	}
}

func (j *jsonStream) trailing() error {
	if _, err := j.token(); err != nil {
		return err
	}
	return refuse(j.place(), "more follows the end of the JSON document; remove it, or give --format jsonl if each line is a document")
}
