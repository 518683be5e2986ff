package api

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/streams"
)

// The parts of an import's body, in their order. Either may be missing.
const (
	RequestPart = "request"
	FilePart    = "file"
)

const maxRequestPart = 1 << 20

// An upload is a request whose body huma leaves unread.
type upload struct {
	ImportName
	request huma.Context
}

// Resolve is for huma.Resolver.
func (u *upload) Resolve(request huma.Context) []error {
	u.request = request
	return nil
}

const uploadCure = `send multipart/form-data with a part "request" and then a part "file", as in curl -X PUT -F file=@rows.csv`

// open reads up to the start of the file, which is nil if there is none.
func (u *upload) open() (request ImportRequest, file *filePart, err error) {
	kind, parameters, _ := mime.ParseMediaType(u.request.Header("Content-Type"))
	if kind != "multipart/form-data" {
		return request, nil, streams.Refuse("the body has another content type; %s", uploadCure)
	}
	body := &patientReader{request: u.request}
	parts := multipart.NewReader(body, parameters["boundary"])
	part, err := parts.NextPart()
	if err == nil && part.FormName() == RequestPart {
		decoder := json.NewDecoder(io.LimitReader(part, maxRequestPart))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			return request, nil, streams.Refuse("the request part cannot be read: %w; send up to 1 MiB of JSON, as %s/openapi.json describes it", err, Prefix)
		}
		part, err = parts.NextPart()
	}
	switch {
	case err == io.EOF: // a wrapped one is a body that was cut off
		_, _ = io.Copy(io.Discard, body)
		return request, nil, nil
	case err != nil || part.FormName() != FilePart:
		return request, nil, streams.Refuse("the body has other parts, or is cut off; %s", uploadCure)
	}
	return request, &filePart{part, parts, body}, nil
}

// A filePart ends well only if the body ends with it.
type filePart struct {
	*multipart.Part
	parts *multipart.Reader
	body  io.Reader
}

func (f *filePart) Read(into []byte) (int, error) {
	size, err := f.Part.Read(into)
	if err == nil {
		return size, nil
	}
	if !errors.Is(err, io.EOF) {
		return size, streams.Refuse("the upload was cut off, or stood still for %s: %w; nothing has changed, so try again", BodyTimeout, err)
	}
	if _, err := f.parts.NextPart(); err != io.EOF { // a wrapped one is a body that was cut off
		return size, streams.Refuse("the file is not the body's last part; %s", uploadCure)
	}
	// The server notices a client that leaves only once the body is read.
	_, _ = io.Copy(io.Discard, io.LimitReader(f.body, maxRequestPart))
	return size, io.EOF
}

// A patientReader lets a body take any time, as long as it keeps coming.
type patientReader struct {
	request huma.Context
	err     error
}

func (r *patientReader) Read(into []byte) (size int, _ error) {
	if r.err == nil {
		_ = r.request.SetReadDeadline(time.Now().Add(BodyTimeout))
		size, r.err = r.request.BodyReader().Read(into)
	}
	return size, r.err
}
