package client

import (
	"fmt"
	"io"
	"net/http"
	"sync"
)

// Within returns a client that calls the API's handler in this process, for whoever sent origin.
// The handler sees that sender's address, so its limits and its audit log treat the calls as theirs.
func Within(api http.Handler, origin *http.Request, token string) Client {
	return Client{URL: "http://localhost", Token: token, within: inProcess{api, origin}}
}

type inProcess struct {
	api    http.Handler
	origin *http.Request
}

// RoundTrip returns as soon as the reply has begun, since some never end.
func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.RemoteAddr, request.Host, request.TLS = p.origin.RemoteAddr, p.origin.Host, p.origin.TLS
	body, pipe := io.Pipe()
	reply := &pipedReply{pipe: pipe, header: http.Header{}, begun: make(chan *http.Response, 1)}
	go func() {
		defer func() {
			// No server stands above this goroutine to keep a panic from ending the process.
			if cause := recover(); cause != nil {
				pipe.CloseWithError(fmt.Errorf("the server has a bug: %v", cause))
			}
			reply.WriteHeader(http.StatusOK)
			pipe.Close()
		}()
		p.api.ServeHTTP(reply, request)
	}()
	response := <-reply.begun
	response.Body = body
	return response, nil
}

type pipedReply struct {
	pipe   *io.PipeWriter
	header http.Header
	begin  sync.Once
	begun  chan *http.Response
}

func (r *pipedReply) Header() http.Header { return r.header }

func (r *pipedReply) WriteHeader(status int) {
	r.begin.Do(func() {
		r.begun <- &http.Response{StatusCode: status, Status: http.StatusText(status), Header: r.header.Clone()}
	})
}

func (r *pipedReply) Write(content []byte) (int, error) {
	r.Flush()
	return r.pipe.Write(content)
}

func (r *pipedReply) Flush() { r.WriteHeader(http.StatusOK) }
