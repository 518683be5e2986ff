package console

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

func TestHighlightingKeepsTheText(t *testing.T) {
	spans := regexp.MustCompile(`<span class="[a-z]+">|</span>`)
	pieces := []string{"SELECT", " ", "\n", "\r\n", "'", `"`, "<b>", "&amp;", "--", "/*", "a.b", "1.5", "key: ", "{", "`", "é", "\t", "$$"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var text string
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		for language := range lexerNames {
			bare := spans.ReplaceAllString(string(highlight(language, text)), "")
			require.NotContains(t, bare, "<", language)
			require.Equal(t, text, html.UnescapeString(bare), language)
		}
	}
	assert.EqualValues(t, `<span class="keyword">FROM</span> admin.order c`, highlight("sql", "FROM admin.order c"))
}

func TestSigningInLeadsOnlyToOwnPages(t *testing.T) {
	for _, foreign := range []string{"", "//other.test", "https://other.test/", `/\other.test`, "/\t/other.test", "javascript:alert(1)", "views"} {
		assert.Equal(t, "/", ownPath(foreign), foreign)
	}
	assert.Equal(t, "/lab?table=a%2F%2Fb", ownPath("/lab?table=a%2F%2Fb"))
}

func TestRates(t *testing.T) {
	var r rates
	start := time.Now()
	for _, step := range []struct {
		second int
		count  int64
		want   string
	}{
		{0, 1000, ""}, {2, 1010, "5/s"}, {8, 1016, "2/s"}, {18, 1016, "0/s"},
		{20, 3, ""}, {22, 9, "3/s"}, {52, 69, "2/s"}, {200, 5000, ""},
	} {
		assert.Equal(t, step.want, perSecond(r.of("orders", step.count, start.Add(time.Duration(step.second)*time.Second))), "at second %d", step.second)
	}
}

func TestCellsKeepEveryDigit(t *testing.T) {
	long := strings.Repeat("é", maxCellRunes)
	g := gridOfObjects([]json.RawMessage{[]byte(`{"z":9007199254740993.10,"a":null,"text":"null","list":[1],"long":"` + long + `x"}`)})
	assert.Equal(t, "z", g.Columns[0].Name)
	assert.Equal(t, []cell{{Text: "9007199254740993.10", Numeric: true}, {Null: true}, {Text: "null"}, {Text: "[1]"}, {Text: long, Cut: true}}, g.Rows[0])
	for number, want := range map[string]string{"1234567.50": "1,234,567.50", "-0.5": "-0.5", "-1000": "-1,000"} {
		assert.Equal(t, want, figure(&number))
	}
}

func TestALargeLakeKeepsItsFaultsAndLinesInView(t *testing.T) {
	var status api.Status
	for s := range 40 {
		source := connectors.Status{Name: fmt.Sprint("s", s), State: "running"}
		for table := range 30 {
			source.Tables = append(source.Tables, connectors.TableStatus{Name: fmt.Sprint("t", table), State: "running"})
		}
		view := views.Status{Version: 1, Promoted: true, Table: fmt.Sprint("views.v", s, "_v1"), State: "running", Inputs: map[string][]string{source.Name: {"t20", "t21"}}}
		view.Name = fmt.Sprint("v", s)
		status.Sources, status.Views = append(status.Sources, source), append(status.Views, view)
	}
	status.Sources[39].Tables[29].State, status.Views[39].State = "held", "held"
	status.Routes = []connectors.RouteStatus{{Name: "all", State: "running"}}
	status.Routes[0].From = []string{"s3?.*", "views.v38"}

	var titles, before []string
	for _, lane := range overviewOf(status, &rates{}, time.Now()).Flow {
		var ids []string
		for _, b := range lane.Boxes {
			assert.Subset(t, before, b.From, "each line to %s starts in the lane before", b.Title)
			titles, ids = append(titles, b.Title), append(ids, b.ID)
		}
		assert.LessOrEqual(t, len(slices.DeleteFunc(lane.Boxes, func(b box) bool { return b.Gap })), boxesOfALane+1)
		before = ids
	}
	assert.Subset(t, titles, []string{"s39", "s39.t29", "v39", "16 more", "1176 more"})
}
