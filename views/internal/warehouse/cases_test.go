package warehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type section struct{ kind, argument, sql string }

var sectionStart = regexp.MustCompile(`(?m)^-- (setup|view|change)(?: (delta|keyed|full))?$`)

func readSections(t *testing.T, path string) []section {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	bodies := sectionStart.Split(string(text), -1)[1:]
	var sections []section
	for i, heading := range sectionStart.FindAllStringSubmatch(string(text), -1) {
		sections = append(sections, section{heading[1], heading[2], strings.TrimSpace(bodies[i])})
	}
	require.Equal(t, "setup", sections[0].kind)
	return sections
}

// TestCases runs each file in testdata/cases. After its "-- setup" come "-- view <strategy>" and "-- change"
// sections. Every view must equal its query after every change, and again after a rebuild.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
			t.Parallel()
			sections := readSections(t, path)
			l := newLab(t, sections[0].sql)
			var views []*labView
			for _, s := range sections[1:] {
				if s.kind == "view" {
					v := l.view(fmt.Sprintf("view%d", len(views)), s.sql)
					require.Equal(t, s.argument, v.plan.Strategy, "%s\n%s", s.sql, v.plan.Reason)
					v.check()
					views = append(views, v)
					continue
				}
				l.change(s.sql)
				for _, v := range views {
					if strings.Contains(s.sql, "ALTER") {
						v.replan()
					}
					v.check()
				}
			}
			for _, v := range views {
				v.reset()
				v.check()
			}
		})
	}
}
