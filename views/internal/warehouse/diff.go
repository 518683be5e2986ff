package warehouse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// sampleCharacters is where a sample's value is cut. Values are compared whole.
const sampleCharacters = 200

// A Diff says how one version of a view differs from another.
type Diff struct {
	Equal       bool          `json:"equal" doc:"True if neither the columns nor the rows differ"`
	Columns     ColumnChanges `json:"columns"`
	Key         []string      `json:"key" doc:"The columns that pair rows up. Without a key, a changed row counts as removed and added"`
	KeyInferred bool          `json:"key_inferred"`
	Added       RowChanges    `json:"added"`
	Removed     RowChanges    `json:"removed"`
	Changed     RowChanges    `json:"changed"`
	Warnings    []string      `json:"warnings,omitempty"`
}

func (d *Diff) conclude(givenKey []string) {
	d.KeyInferred = len(givenKey) == 0 && len(d.Key) > 0
	d.Equal = d.Added.Count+d.Removed.Count+d.Changed.Count == 0 &&
		len(d.Columns.Added)+len(d.Columns.Removed)+len(d.Columns.Retyped) == 0 && !d.Columns.Reordered
}

// ColumnChanges compares two versions' columns, by name.
type ColumnChanges struct {
	Shared    []string        `json:"shared" doc:"The columns on which rows are compared, in the order of the samples' values"`
	Added     []string        `json:"added,omitempty"`
	Removed   []string        `json:"removed,omitempty"`
	Retyped   []RetypedColumn `json:"retyped,omitempty"`
	Reordered bool            `json:"reordered,omitempty"`
}

// A RetypedColumn has another type or collation in the second version.
type RetypedColumn struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// RowChanges counts the rows of one kind of difference, and shows some.
type RowChanges struct {
	Count   int64       `json:"count"`
	Samples []RowSample `json:"samples"`
}

// A RowSample is one row that differs. Its values are text, cut after 200 characters.
type RowSample struct {
	Before  []*string `json:"before,omitempty"`
	After   []*string `json:"after,omitempty"`
	Copies  int64     `json:"copies" doc:"How many such rows were added or removed"`
	Differs []string  `json:"differs,omitempty" doc:"The columns in which a changed row differs"`
}

// A side gives the rows to compare, as an item of FROM.
type side interface{ versioned() string }

// A comparison is one call of Diff.
type comparison struct {
	tx       pgx.Tx
	versions [2]side
	// byValue has the shared columns that hold exact numbers in both versions.
	byValue map[string]bool
}

// Diff compares the versions in the snapshot that Try kept. Without a key, it infers one if it can.
func (m *Meeting) Diff(ctx context.Context, key []string, samples int) (diff Diff, err error) {
	c := comparison{tx: m.snapshot, versions: [2]side{m.specs[0].objects(), m.specs[1].objects()}, byValue: map[string]bool{}}
	if diff.Columns, err = c.compareColumns(ctx); err == nil {
		c.versions, err = m.stepDown(ctx)
	}
	if err == nil {
		diff.Key, err = c.chooseKey(ctx, diff.Columns.Shared, key)
	}
	if err == nil {
		err = c.compareRows(ctx, &diff, samples)
	}
	diff.conclude(key)
	return diff, explain("compare versions", err)
}

// A lentVersion is read under another name than it is known by.
type lentVersion struct {
	objects
	as string
}

func (v lentVersion) versioned() string { return v.as }

// stepDown leaves the snapshot with the right to read the two versions, and no other.
func (m *Meeting) stepDown(ctx context.Context) (sides [2]side, err error) {
	scratch := scratchName()
	statements := []string{m.guest.createSchema(scratch)}
	for i, spec := range m.specs {
		lent := lentVersion{spec.objects(), fmt.Sprintf("%s.side%d", scratch, i)}
		sides[i], statements = lent, append(statements, m.guest.lend(spec.objects().versioned(), lent.as)...)
	}
	if err := run(ctx, m.snapshot, append(statements, "SET TRANSACTION READ ONLY")...); err != nil {
		return sides, err
	}
	return sides, m.guest.assume(ctx, m.snapshot)
}

var exactNumber = regexp.MustCompile(`^(smallint|integer|bigint|numeric(\(.*\))?)$`)

func (c comparison) compareColumns(ctx context.Context) (ColumnChanges, error) {
	before, err := selectAll[Column](ctx, c.tx, fixed("column_list"), c.versions[0].versioned())
	if err != nil {
		return ColumnChanges{}, err
	}
	after, err := selectAll[Column](ctx, c.tx, fixed("column_list"), c.versions[1].versioned())
	return c.matchColumns(before, after), err
}

func (c comparison) matchColumns(before, after []Column) ColumnChanges {
	changes := ColumnChanges{Shared: []string{}}
	var positions []int
	for _, old := range before {
		position := slices.IndexFunc(after, func(other Column) bool { return other.Name == old.Name })
		if position < 0 {
			changes.Removed = append(changes.Removed, old.Name)
			continue
		}
		now := after[position]
		if now != old {
			changes.Retyped = append(changes.Retyped, RetypedColumn{old.Name, collated(old.Type, old.Collation), collated(now.Type, now.Collation)})
		}
		changes.Shared, positions = append(changes.Shared, old.Name), append(positions, position)
		c.byValue[old.Name] = exactNumber.MatchString(old.Type) && exactNumber.MatchString(now.Type)
	}
	for _, column := range after {
		if !slices.Contains(changes.Shared, column.Name) {
			changes.Added = append(changes.Added, column.Name)
		}
	}
	changes.Reordered = !slices.IsSorted(positions)
	return changes
}

func textArray(values []string) string {
	return fmt.Sprintf(`ARRAY[%s]::text[] COLLATE "C"`, commas(values))
}

// compared spells columns as text, which every type has, though not every type has equality. 1.50 is spelled like 1.5.
func (c comparison) compared(columns []string) string {
	return textArray(mapped(columns, func(name string) string {
		if c.byValue[name] {
			return fmt.Sprintf(`trim_scale(%s::numeric)::text COLLATE "C"`, quote(name))
		}
		return quote(name) + `::text COLLATE "C"`
	}))
}

// chooseKey checks the given key. With none, it returns the shortest leading run of the shared
// columns that is unique in both versions and leaves a column to change, if there is one.
func (c comparison) chooseKey(ctx context.Context, shared, given []string) ([]string, error) {
	for _, name := range given {
		if !slices.Contains(shared, name) {
			return nil, &plan.Refusal{Cause: fmt.Sprintf("the key's column %q is not in both versions", name), Cure: "choose from those that are: " + commas(shared)}
		}
	}
	if len(given) > 0 {
		return given, c.checkUnique(ctx, given)
	}
	// A longer run is unique if a shorter one is. Most keys are short, so the search starts there.
	low, high := 1, len(shared)
	for low < high {
		length := min(2*low-1, (low+high)/2)
		switch err := c.checkUnique(ctx, shared[:length]); {
		case err == nil:
			high = length
		case errors.As(err, new(*plan.Refusal)):
			low = length + 1
		default:
			return nil, err
		}
	}
	if high == len(shared) {
		return []string{}, nil
	}
	return shared[:high], nil
}

func (c comparison) checkUnique(ctx context.Context, key []string) error {
	for _, o := range c.versions {
		repeated, err := selectColumn[string](ctx, c.tx, fmt.Sprintf(
			"SELECT left(key::text, %d) FROM (SELECT %s AS key FROM %s) AS keys GROUP BY key HAVING count(*) > 1 LIMIT 1", sampleCharacters, c.compared(key), o.versioned()))
		if err != nil {
			return err
		}
		if len(repeated) > 0 {
			return &plan.Refusal{
				Cause: fmt.Sprintf("the key (%s) is not unique: %s has several rows with %s", commas(key), o, repeated[0]),
				Cure:  "add columns to --key, or leave it out",
			}
		}
	}
	return nil
}

func (c comparison) compareRows(ctx context.Context, diff *Diff, samples int) error {
	shared, identity := diff.Columns.Shared, "key"
	if len(diff.Key) == 0 {
		identity = "compared"
	}
	shown := textArray(mapped(shared, func(name string) string {
		return fmt.Sprintf(`left(%s::text COLLATE "C", %d)`, quote(name), sampleCharacters)
	}))
	sides := mapped(c.versions[:], func(o side) map[string]string {
		return map[string]string{"View": o.versioned(), "Key": c.compared(diff.Key), "Compared": c.compared(shared), "Shown": shown}
	})
	found, err := selectAll[struct {
		Kind          string
		Total, Copies int64
		Before, After []*string
		Differs       []int
	}](ctx, c.tx, render("diff_rows", map[string]any{"Sides": sides, "Identity": identity}), samples)
	kinds := map[string]*RowChanges{"added": &diff.Added, "removed": &diff.Removed, "changed": &diff.Changed}
	for _, changes := range kinds {
		changes.Samples = []RowSample{}
	}
	for _, row := range found {
		changes := kinds[row.Kind]
		if changes.Count = row.Total; samples > 0 {
			differs := mapped(row.Differs, func(position int) string { return shared[position-1] })
			changes.Samples = append(changes.Samples, RowSample{row.Before, row.After, row.Copies, differs})
		}
	}
	return err
}
