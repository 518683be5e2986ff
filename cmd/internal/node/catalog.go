package node

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/cmd/internal/search"
)

func openCatalog(ctx context.Context, service *api.Service, config Config) (_ *catalog.Catalog, err error) {
	wanted := catalog.Config{Lake: service.Lake, Sources: service.Sources, Views: service.Views, Versions: service.Versions, Brokers: config.Lake.Brokers}
	if registry, err := url.Parse(config.Lake.RegistryURL); err == nil {
		// Consumers are told the address, and bring their own login.
		registry.User = nil
		wanted.RegistryURL = registry.String()
	}
	if config.EmbeddingModel != "" {
		if wanted.Model, err = search.OpenModel(ctx, config.EmbeddingModel, filepath.Join(config.Dir, "models")); err != nil {
			return nil, fmt.Errorf("--embedding-model: %w", err)
		}
	}
	return catalog.New(wanted), nil
}
