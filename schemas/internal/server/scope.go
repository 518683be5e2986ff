package server

import (
	"context"
	"net/http"
	"slices"
)

type subjectsKey struct{}

// WithSubjects limits the request that has the context to the subjects that are allowed, and their schemas.
func WithSubjects(ctx context.Context, allowed func(subject string) bool) context.Context {
	return context.WithValue(ctx, subjectsKey{}, allowed)
}

func allows(r *http.Request, subject string) bool {
	allowed, limited := r.Context().Value(subjectsKey{}).(func(string) bool)
	return !limited || allowed(subject)
}

// allowedUses returns the schema with only the versions that the request may see, or nil if there are none.
func allowedUses(r *http.Request, stored *storedSchema) *storedSchema {
	seen := *stored
	seen.versions = slices.DeleteFunc(slices.Clone(stored.versions), func(v *version) bool { return !allows(r, v.subject) })
	if len(seen.versions) == 0 {
		return nil
	}
	return &seen
}
