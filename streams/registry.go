package streams

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// Registry returns the client of the lake's schema registry, built in or outside.
func (l *Lake) Registry() *schemas.Registry { return l.registry }

// RegistryServer returns the built-in registry's routes, or nil for a lake with an outside one.
func (l *Lake) RegistryServer() http.Handler { return l.registryServer }

func (l *Lake) openRegistry(ctx context.Context) (err error) {
	// Records carry schema ids, which another registry would give to other schemas.
	switch outside := l.config.RegistryURL != ""; {
	case l.identity.OutsideRegistry && !outside:
		return fmt.Errorf("%w: its schemas are in an outside registry; name that with --schema-registry", ErrUnusable)
	case outside && !l.identity.OutsideRegistry:
		return fmt.Errorf("%w: its schemas are in the built-in registry; leave out --schema-registry, or make another lake with --prefix", ErrUnusable)
	case outside:
		if l.registry, err = schemas.NewRegistry(l.config.RegistryURL, nil); err != nil {
			return fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		return nil
	}
	topic, err := l.cluster.Topic(ctx, l.names.Schemas(), "")
	if errors.Is(err, kafka.ErrNoTopic) {
		return fmt.Errorf("%w: topic %s was deleted, and no record can be read without it; bring it back from a backup, or make another lake with --prefix",
			ErrUnusable, l.names.Schemas())
	}
	if err != nil {
		return err
	}
	l.registryServer = schemas.NewRegistryServer(registryLog{l.cluster, topic.Name, topic.Epoch})
	l.registry, err = schemas.NewRegistry("http://built-in", inProcess{l.registryServer})
	return err
}

// registryLog keeps the built-in registry in one life of its topic.
type registryLog struct {
	cluster      *kafka.Cluster
	topic, epoch string
}

func (r registryLog) Append(ctx context.Context, key, value []byte) error {
	return r.cluster.Append(ctx, &kgo.Record{Topic: r.topic, Key: key, Value: value})
}

func (r registryLog) ReadFrom(ctx context.Context, offset int64, visit func(key, value []byte) error) (int64, error) {
	topic, err := r.cluster.Topic(ctx, r.topic, r.epoch)
	if err != nil {
		return offset, err
	}
	ends, err := r.cluster.Ends(ctx, r.topic)
	if err != nil {
		return offset, err
	}
	err = r.cluster.Read(ctx, topic, 0, offset, ends[0], func(record *kgo.Record) error {
		if err := visit(record.Key, record.Value); err != nil {
			return err
		}
		offset = record.Offset + 1
		return nil
	})
	if err != nil {
		return offset, err
	}
	return max(offset, ends[0]), nil
}

// inProcess lets the registry client reach the built-in registry with no port and no token.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		request = request.Clone(request.Context())
		request.Body = http.NoBody
	}
	defer request.Body.Close()
	reply := &bufferedReply{response: http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Request: request}}
	p.handler.ServeHTTP(reply, request)
	reply.response.Body = io.NopCloser(&reply.Buffer)
	return &reply.response, nil
}

type bufferedReply struct {
	bytes.Buffer
	response http.Response
}

func (r *bufferedReply) Header() http.Header    { return r.response.Header }
func (r *bufferedReply) WriteHeader(status int) { r.response.StatusCode = status }
