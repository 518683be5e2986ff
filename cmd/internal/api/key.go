package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/streams"
)

func (s *Service) keyRoute(routes huma.API) {
	route(routes, adminEdits, "rotate-key", "POST /key/rotate", "Encrypt every stored password under the nodes' new key",
		func(ctx context.Context, _ *struct{}) (streams.Rotation, error) { return s.Lake.RotateKey(ctx) })
}
