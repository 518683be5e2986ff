package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams"
)

// A rowSet is a table, or a query in parentheses, whose columns are taken as c1, c2, ...
type rowSet struct {
	from  string
	width int
}

// versioned lets a comparison take it for a version.
func (r rowSet) versioned() string {
	return fmt.Sprintf("%s AS side (%s)", r.from, commas(numbered("c", r.width)))
}

func (r rowSet) where(condition string) rowSet {
	return rowSet{fmt.Sprintf("(SELECT * FROM %s WHERE %s)", r.versioned(), condition), r.width}
}

func hashOf(values ...string) string {
	return fmt.Sprintf(`hashtextextended(ROW(%s)::text COLLATE "C", 0)`, commas(values))
}

// spelledHash hashes a row by its text.
func spelledHash(width int) string { return hashOf(numbered("c", width)...) }

// valueTerms returns, for each column, an expression whose text is the same for values that are equal.
func (a *audit) valueTerms(ctx context.Context, rows rowSet) (terms []string, types []columnType, err error) {
	columns, err := describeStatement(ctx, a.tx, "SELECT * FROM "+rows.versioned())
	if err == nil {
		types, err = describeTypes(ctx, a.tx, columns)
	}
	terms = numbered("c", len(types))
	for i := 0; err == nil && i < len(types); i++ {
		kind, kindErr := (&planner{tx: a.tx}).kindOf(ctx, types[i])
		switch base, hash := types[i].Base, fmt.Sprintf("hash_record_extended(ROW(%s), 0)", terms[i]); {
		case base == "numeric":
			terms[i] = "trim_scale(" + terms[i] + ")"
		case !kind.Hashable || kind.Exact:
		case base == "jsonb" || base == "numeric[]":
			// A numeric's hash leaves out its sign.
			terms[i] = fmt.Sprintf(`ROW(%s, regexp_replace(%s::text, '[^-]+', '', 'g'))`, hash, terms[i])
		case base == "text" || !oneSpellingType.MatchString(types[i].SQL):
			terms[i] = fmt.Sprintf("ROW(%s, %s IS NULL)", hash, terms[i])
		}
		err = kindErr
	}
	return terms, types, err
}

// sameRows compares two multisets by the sum of their rows' hashes, in one pass over each, and counts the wanted rows.
func (a *audit) sameRows(ctx context.Context, wanted, held rowSet, hash string) (same bool, rows int64, err error) {
	digest := func(r rowSet) string { return fmt.Sprintf("(SELECT count(*), sum(%s) FROM %s)", hash, r.versioned()) }
	found, err := selectConfined[struct {
		Same bool
		Rows int64
	}](ctx, a.confined, fmt.Sprintf("SELECT wanted IS NOT DISTINCT FROM held, wanted.count FROM %s AS wanted, %s AS held", digest(wanted), digest(held)), "same boolean, rows bigint")
	if err != nil {
		return false, 0, err
	}
	return found[0].Same, found[0].Rows, nil
}

// nameDifferences counts and samples the rows in which held differs. key has the positions of the columns that pair rows up.
func (a *audit) nameDifferences(ctx context.Context, wanted, held rowSet, names []string, key []int) (difference streams.Difference, err error) {
	// Setting the equal rows aside by their hashes first is several times as quick as comparing them all.
	odd, hash := a.scratch.schema+"."+scratchName(), spelledHash(len(names))
	if err := run(ctx, a.confined, render("audit_odd_hashes", map[string]string{"Table": odd, "Hash": hash, "Wanted": wanted.versioned(), "Held": held.versioned()})); err != nil {
		return difference, err
	}
	positions, isOdd := numbered("c", len(names)), hash+" IN (TABLE "+odd+")"
	diff := Diff{Columns: ColumnChanges{Shared: positions}, Key: mapped(key, func(i int) string { return positions[i] })}
	if err := (comparison{tx: a.tx, versions: [2]side{wanted.where(isOdd), held.where(isOdd)}}).compareRows(ctx, &diff, streams.MaxSamples); err != nil {
		return difference, err
	}
	difference = streams.Difference{Missing: diff.Removed.Count, Extra: diff.Added.Count, Changed: diff.Changed.Count}
	for _, row := range slices.Concat(diff.Changed.Samples, diff.Added.Samples, diff.Removed.Samples) {
		sample, values := streams.Sample{Kind: "changed"}, row.After
		if len(row.After) == 0 {
			sample.Kind, values = "missing", row.Before
		} else if len(row.Before) == 0 {
			sample.Kind = "extra"
		}
		var identity, details []string
		for i, name := range names {
			switch {
			case name == "":
			case len(key) == 0 || slices.Contains(key, i):
				identity = append(identity, name+"="+shownValue(values[i]))
			case slices.Contains(row.Differs, positions[i]):
				details = append(details, fmt.Sprintf("%s is %s, not %s", name, shownValue(row.After[i]), shownValue(row.Before[i])))
			}
		}
		if row.Copies > 1 {
			details = append(details, fmt.Sprintf("%d such rows", row.Copies))
		}
		sample.Key, sample.Detail = commas(identity), strings.Join(details, "; ")
		difference.Samples = append(difference.Samples, sample)
	}
	return difference, nil
}

func shownValue(value *string) string {
	switch {
	case value == nil:
		return "NULL"
	case *value == "" || *value == "NULL":
		return `"` + *value + `"`
	}
	return *value
}
