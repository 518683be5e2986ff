package client

import (
	"context"
	"encoding/json"
	"io"
	"mime/multipart"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// Upload streams a file to one of an imported table's routes. file is nil to have the last one read again.
func Upload[Reply any](ctx context.Context, c Client, method, path string, request api.ImportRequest, name string, file io.Reader) (Reply, error) {
	body, pipe := io.Pipe()
	defer body.Close()
	parts := multipart.NewWriter(pipe)
	go func() { pipe.CloseWithError(writeParts(parts, request, name, file)) }()
	return decode[Reply](c.open(ctx, method, path, parts.FormDataContentType(), body))
}

func writeParts(parts *multipart.Writer, request api.ImportRequest, name string, file io.Reader) error {
	part, err := parts.CreateFormField(api.RequestPart)
	if err == nil {
		err = json.NewEncoder(part).Encode(request)
	}
	if err == nil && file != nil {
		if part, err = parts.CreateFormFile(api.FilePart, name); err == nil {
			_, err = io.Copy(part, file)
		}
	}
	if err != nil {
		return err
	}
	return parts.Close()
}
