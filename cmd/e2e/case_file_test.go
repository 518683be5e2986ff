package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A caseFile is one file of testdata/cases, whose README gives the format.
type caseFile struct {
	engine       string
	modes, flags []string
	setup, view  string
	steps        []step
}

// A step is a change to the source, and what must follow from it.
type step struct {
	change string
	// expect has the view's rows, if the source cannot say them.
	expect []string
	// held is part of the reason why the view must be held.
	held string
}

var caseMarker = regexp.MustCompile(`(?m)^-- (?:(setup|view|change|expect)|(engine|mode|flags|held): (.+))$`)

func readCase(t *testing.T, path string) (c caseFile) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	text := string(content)
	bodies := caseMarker.Split(text, -1)[1:]
	lastStep := func() *step {
		require.NotEmpty(t, c.steps, "%s: expect and held must follow a change", path)
		return &c.steps[len(c.steps)-1]
	}
	for i, marker := range caseMarker.FindAllStringSubmatch(text, -1) {
		switch value, body := marker[3], strings.TrimSpace(bodies[i]); marker[1] + marker[2] {
		case "engine":
			c.engine = value
		case "mode":
			c.modes = strings.Fields(strings.ReplaceAll(value, ",", " "))
		case "flags":
			c.flags = strings.Fields(value)
		case "setup":
			c.setup = body
		case "view":
			c.view = body
		case "change":
			c.steps = append(c.steps, step{change: body})
		case "held":
			lastStep().held = value
		case "expect":
			rows := []string{}
			for line := range strings.Lines(body) {
				rows = append(rows, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "-- "))
			}
			lastStep().expect = rows
		}
	}
	require.True(t, len(c.modes) > 0 && c.view != "" && len(c.steps) > 0, "%s needs a mode, a view and a change", path)
	return c
}
