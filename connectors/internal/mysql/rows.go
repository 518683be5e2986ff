package mysql

import (
	"context"
	"slices"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

const (
	// noForeignKeyChecks is a flag of an event with rows. Nothing cascaded from them.
	noForeignKeyChecks = 2
	maxLayouts         = 4096
)

// layouts keeps a layout for as long as a table is logged in the same way, since each statement describes its tables again.
type layouts struct {
	// maps has the descriptions that the present statement gave, by the number that its rows refer to.
	maps          map[uint64][]byte
	byDescription map[string]*layout
	// madeFor is the interest that decided which columns they need.
	madeFor *interest
}

func (c *layouts) noteMap(table *replication.TableMapEvent, data []byte) {
	const numberAndFlags = 8
	if c.maps == nil {
		c.maps = map[uint64][]byte{}
	}
	c.maps[table.TableID] = data[replication.EventHeaderSize+numberAndFlags:]
}

func (l *binlog) layoutOf(id string, table *replication.TableMapEvent, wanted *interest) (*layout, error) {
	cache := &l.layouts
	if cache.madeFor != wanted || len(cache.byDescription) >= maxLayouts {
		cache.byDescription, cache.madeFor = map[string]*layout{}, wanted
	}
	description := cache.maps[table.TableID]
	if known := cache.byDescription[string(description)]; known != nil {
		return known, nil
	}
	var referenced []string
	for _, key := range wanted.keys.byParent[id] {
		referenced = append(referenced, key.parentColumns...)
	}
	made, err := l.newLayout(id, table, wanted.followed[id], referenced)
	if err == nil {
		made.takeKindsOfChildren(wanted)
		cache.byDescription[string(description)] = made
	}
	return made, err
}

// takeKindsOfChildren has a referenced column spelled like those that refer to it, also in a table that is not followed.
func (l *layout) takeKindsOfChildren(wanted *interest) {
	for _, key := range wanted.keys.byParent[l.Table] {
		child := wanted.followed[key.child]
		for i, name := range key.parentColumns {
			if at, childAt := slices.Index(l.Columns, name), child.Index(key.columns[i]); at >= 0 && childAt >= 0 {
				l.columns[at].takeDeclaredKind(child.Columns[childAt].Type.SQL)
			}
		}
	}
}

func (l *binlog) takeRows(ctx context.Context, next event, rows *replication.RowsEvent) error {
	defer func() {
		if l.images = nil; rows.Flags&replication.RowsEventStmtEndFlag != 0 {
			clear(l.layouts.maps)
		}
	}()
	id := l.source.tableID(string(rows.Table.Schema), string(rows.Table.Table))
	if !slices.Contains(l.tx.written, id) {
		l.tx.written = append(l.tx.written, id)
	}
	wanted, err := l.currentInterest(ctx)
	if err != nil || l.tx.xa {
		return err
	}
	_, followed := wanted.followed[id]
	cascades := rows.Type() != replication.EnumRowsEventTypeInsert && rows.Flags&noForeignKeyChecks == 0 && wanted.reachesFollowed(id)
	if !followed && !cascades {
		return nil
	}
	err = l.readRows(ctx, id, next.kind, rows, wanted, func(change contract.Change) {
		if followed {
			l.tell(change)
		}
		if cascades {
			for _, effect := range wanted.cascades(id, change.Layout.Columns, change.Old, change.New) {
				l.tell(effect)
			}
		}
	})
	if !isUnreadable(err) {
		return err
	}
	// If a value is at fault and is still there, the scan holds the table and names it.
	if l.resync(id); cascades {
		l.resyncWithDescendants(id)
	}
	return nil
}

func (l *binlog) readRows(ctx context.Context, id string, kind replication.EventType, rows *replication.RowsEvent, wanted *interest, visit func(contract.Change)) error {
	layout, err := l.layoutOf(id, rows.Table, wanted)
	if err != nil {
		return err
	}
	reader := imageReader{layout: layout, data: l.images, builder: &l.builder}
	if kind >= replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1 {
		if reader.data, err = wire.DecompressMariadbData(l.images); err != nil {
			return unreadable(err.Error())
		}
	}
	for len(reader.data) > 0 {
		change := contract.Change{Layout: layout.Layout}
		switch rows.Type() {
		case replication.EnumRowsEventTypeInsert:
			change.Kind = contract.Insert
			change.New, err = reader.read(ctx, rows.ColumnBitmap1, false)
		case replication.EnumRowsEventTypeDelete:
			change.Kind = contract.Delete
			change.Old, err = reader.read(ctx, rows.ColumnBitmap1, false)
		default:
			change.Kind = contract.Update
			if change.Old, err = reader.read(ctx, rows.ColumnBitmap1, false); err == nil {
				change.New, err = reader.read(ctx, rows.ColumnBitmap2, kind == replication.PARTIAL_UPDATE_ROWS_EVENT)
			}
		}
		if err != nil {
			return err
		}
		visit(change)
	}
	return nil
}
