package mysql

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

const heartbeatPace = 200 * time.Millisecond

// A dump is a session on which the server sends its log. It takes the place of the library's
// syncer, which buffers events by count, inflates a transaction whole, and reconnects by itself.
type dump struct {
	conn   *client.Conn
	socket *sockets.Socket
	// server is who answered, which behind a balancer need not be who answers queries.
	server    string
	checksums bool
	at        place
	// formatOf is where the last file began, and born when.
	formatOf place
	born     uint32
}

// An event is one entry of the log, without its checksum.
type event struct {
	data []byte
	kind replication.EventType
	time uint32
	end  place
	born uint32
}

// A startingPoint is a place, or else GTIDs that the server is to go on after.
type startingPoint struct {
	place
	gtids wire.GTIDSet
}

func (s *source) identityQuery() string {
	if s.mariaDB {
		return "SELECT CAST(@@server_id AS CHAR)"
	}
	return "SELECT @@server_uuid"
}

// replicaID is the same for each of a source's sessions, so the server ends one that was left behind.
// Its first bit keeps it from the small numbers that real replicas have.
func (s *source) replicaID() uint32 { return crc32.ChecksumIEEE([]byte(s.slot)) | 1<<31 }

func (s *source) openDump(ctx context.Context, from startingPoint) (*dump, error) {
	d := &dump{}
	err := d.connect(ctx, s.sockets, s.address)
	if err != nil && s.address.mayBePlain && strings.Contains(err.Error(), "does not support TLS") {
		plain := s.address
		plain.tls = nil
		err = d.connect(ctx, s.sockets, plain)
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, d.close)()
	if err := d.request(s, from); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dump) connect(ctx context.Context, through *sockets.Set, to address) (err error) {
	ctx, cancel := context.WithTimeout(ctx, sockets.Silence)
	defer cancel()
	if d.socket, err = through.Dial(ctx, "tcp", to.hostPort); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, d.close)()
	dial := func(context.Context, string, string) (net.Conn, error) { return d.socket, nil }
	d.conn, err = client.ConnectWithDialer(ctx, "tcp", to.hostPort, to.user, to.password, "", dial, func(conn *client.Conn) error {
		conn.ReadTimeout, conn.WriteTimeout = sockets.WorkLimit, sockets.Silence
		conn.SetTLSConfig(to.tls)
		conn.SetAttributes(map[string]string{"program_name": "datasponge"})
		return nil
	})
	return err
}

func (d *dump) request(s *source, from startingPoint) error {
	d.socket.SetSession(int64(d.conn.GetConnectionID()))
	err := s.tagSession(func(statement string) error {
		_, err := d.conn.Execute(statement)
		return err
	})
	if err != nil {
		return err
	}
	identity, err := d.conn.Execute(s.identityQuery())
	if err != nil {
		return err
	}
	server, _ := identity.GetString(0, 0)
	d.server = strings.Clone(server)
	// NONE says that we understand checksums, and want none on the first event, which comes before any format.
	settings := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %[1]d, "+
		"@source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4, net_write_timeout = 3600", heartbeatPace)
	// The first four bytes are for the packet's header.
	command, order := make([]byte, 4), binary.LittleEndian
	if from.gtids != nil && !s.mariaDB {
		set := from.gtids.Encode()
		command = order.AppendUint32(order.AppendUint16(append(command, wire.COM_BINLOG_DUMP_GTID), 0), s.replicaID())
		command = order.AppendUint64(order.AppendUint32(command, 0), firstOffset)
		command = append(order.AppendUint32(command, uint32(len(set))), set...)
	} else {
		var flags uint16
		if s.mariaDB {
			// Offsets must be counted up where events have none, so none may be left out.
			flags = replication.BINLOG_SEND_ANNOTATE_ROWS_EVENT
		}
		if from.gtids != nil {
			settings += ", @slave_gtid_strict_mode = 1, @slave_connect_state = " + literal(from.gtids.String())
		}
		command = order.AppendUint32(append(command, wire.COM_BINLOG_DUMP), uint32(max(from.Offset, firstOffset)))
		command = append(order.AppendUint32(order.AppendUint16(command, flags), s.replicaID()), from.File...)
	}
	if _, err := d.conn.Execute(settings); err != nil {
		return err
	}
	d.conn.ResetSequence()
	return d.conn.WritePacket(command)
}

// firstOffset is past a file's magic number.
const firstOffset = 4

func (d *dump) close() { _ = d.socket.Close() }

// next returns the next event. It keeps to itself those that name a new file.
func (d *dump) next() (event, error) {
	for {
		packet, err := d.conn.ReadPacket()
		switch {
		case err != nil:
			return event{}, err
		case len(packet) > 0 && packet[0] == wire.ERR_HEADER:
			return event{}, d.conn.HandleErrorPacket(packet)
		case len(packet) <= replication.EventHeaderSize || packet[0] != wire.OK_HEADER:
			return event{}, errors.New("it ended the binary log")
		}
		next, err := d.place(packet[1:])
		if err != nil || next.kind != replication.ROTATE_EVENT {
			return next, err
		}
	}
}

// place checks an event, and works out where it ends.
func (d *dump) place(data []byte) (_ event, err error) {
	defer recoverAsUnreadable(&err)
	var header replication.EventHeader
	if err := header.Decode(data); err != nil {
		return event{}, err
	}
	const checksumSize, sizeField = replication.BinlogChecksumLength, 9
	if header.EventType == replication.FORMAT_DESCRIPTION_EVENT {
		if d.formatOf.File != "" && (d.at.fileNumber() < d.formatOf.fileNumber() || d.at.File == d.formatOf.File && header.Timestamp != d.born) {
			return event{}, errOtherLog
		}
		d.formatOf = d.at
		algorithm := &data[len(data)-checksumSize-1]
		d.checksums, d.born = *algorithm == byte(replication.BINLOG_CHECKSUM_ALG_CRC32), header.Timestamp
		// The parser then takes the same events from a file as from a compressed transaction, which has no checksums.
		*algorithm = byte(replication.BINLOG_CHECKSUM_ALG_OFF)
	} else if d.checksums {
		body := data[:len(data)-checksumSize]
		if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(data[len(body):]) {
			return event{}, unreadable(fmt.Sprintf("the binary log is damaged after %s:%d; add the source again to go on from the present", d.at.File, d.at.Offset))
		}
		data = body
		binary.LittleEndian.PutUint32(data[sizeField:], uint32(len(data)))
	}
	switch header.EventType {
	case replication.ROTATE_EVENT:
		body := cursor(data[replication.EventHeaderSize:])
		offset := body.unsigned(8)
		d.at = place{string(body), offset}
	case replication.FORMAT_DESCRIPTION_EVENT, replication.HEARTBEAT_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
		// These may come out of their turn.
		d.at.Offset = max(d.at.Offset, uint64(header.LogPos))
	default:
		// Counting also holds where LogPos does not: past 4 GB, and within MariaDB 11's transactions.
		if header.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0 {
			d.at.Offset += uint64(header.EventSize)
		}
		if header.LogPos != 0 && d.at.Offset <= math.MaxUint32 {
			d.at.Offset = uint64(header.LogPos)
		}
	}
	return event{data: data, kind: header.EventType, time: header.Timestamp, end: d.at, born: d.born}, nil
}
