package api

import (
	"bufio"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// These start the lines of a stream that are not its content. A failure is the last line.
const (
	FailureLine = `{"error":`
	WarningLine = `{"warning":`
)

// lines is a reply of JSON lines.
type lines struct {
	*bufio.Writer
	response http.Flusher
}

func (l lines) send() {
	_ = l.Flush()
	l.response.Flush()
}

func (l lines) encode(value any) { _ = json.NewEncoder(l).Encode(value) }

// streamLines returns a reply that write fills.
func streamLines(write func(lines) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", "application/x-ndjson")
		out := lines{bufio.NewWriter(response.BodyWriter()), response.BodyWriter().(http.Flusher)}
		defer out.send()
		if err := write(out); err != nil {
			out.encode(map[string]string{"error": failure(response.Context(), err).Error()})
		}
	}}
}
