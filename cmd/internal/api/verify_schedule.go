package api

import (
	"context"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

// VerifyEvery checks each table and version once its last check is that old, until ctx ends. It repairs nothing.
// The times of the last checks are in Kafka, so a restart neither repeats nor puts off any.
func (s *Service) VerifyEvery(ctx context.Context, every time.Duration) {
	ticks := time.NewTicker(min(every/4, time.Minute))
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
		due := s.subjectsDue(every)
		if len(due.tables)+len(due.versions) == 0 {
			continue
		}
		result, err := s.verify(ctx, due, false)
		if err != nil && ctx.Err() == nil {
			s.Lake.Logger().Warn("the scheduled verify failed", "error", err)
		}
		for _, check := range result.Checks {
			if check.State == streams.CheckDiffers {
				s.Lake.Logger().Error("verify found rows that differ", "subject", check.Subject)
			}
		}
	}
}

// subjectsDue leaves out what is still on its way to having rows.
func (s *Service) subjectsDue(every time.Duration) subjects {
	checked := map[string]time.Time{}
	for _, check := range s.Checks() {
		checked[check.Subject] = check.Time
	}
	isDue := func(subject, state string) bool {
		return time.Since(checked[subject]) >= every && !slices.Contains([]string{"starting", "loading", "reconciling", "rebuilding"}, state)
	}
	due := subjects{tables: map[string][]string{}}
	for _, source := range s.Sources.List() {
		for _, table := range source.Tables {
			if subject := source.Name + "." + table.Name; isDue(subject, source.State) && isDue(subject, table.State) {
				due.tables[source.Name] = append(due.tables[source.Name], table.Name)
			}
		}
	}
	for _, version := range s.Views.List() {
		if isDue(version.Table, version.State) {
			due.versions = append(due.versions, version)
		}
	}
	return due
}
