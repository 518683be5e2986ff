package mysql

import (
	"context"
	"fmt"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// tagCount leaves room for the sessions of several owners.
const tagCount = 32

// eachTag fills in format with each name that a capture's session may hold. Only a user-level lock
// shows other sessions, with no further right, whose an idle session is. It blocks nothing else.
func (s *source) eachTag(format, separator string) string {
	parts := make([]string, tagCount)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, literal(fmt.Sprint(contract.CaptureTag(s.slot), " ", i)))
	}
	return strings.Join(parts, separator)
}

// tagSession has a capture's new session take the first free tag. A server may have no such locks, as Galera does not.
func (s *source) tagSession(execute func(statement string) error) error {
	if !s.claimed.Load() {
		return nil
	}
	if err := execute("DO CASE " + s.eachTag("WHEN GET_LOCK(%s, 0) THEN 1", " ") + " END"); errorCode(err) == 0 {
		return err
	}
	return nil
}

// Claim ends the scans and the dump of earlier owners. We set nothing up in the server, so one that wakes has nothing to harm.
func (s *source) Claim(ctx context.Context, confirm func(context.Context) error) error {
	s.claimed.Store(true)
	s.dropIdle()
	// One session lists and ends them, as after a restart their ids would be others'.
	conn, err := s.catalog.Conn(ctx)
	if err != nil {
		return explain(err)
	}
	defer conn.Close()
	leftovers, err := firstColumn(ctx, conn, "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() "+
		"AND user = (SELECT user FROM information_schema.processlist WHERE id = CONNECTION_ID()) AND id IN ("+s.eachTag("IS_USED_LOCK(%s)", ", ")+")")
	if err != nil && !hasCode(err, wire.ER_NOT_SUPPORTED_YET) {
		return explain(err)
	}
	if err := confirm(ctx); err != nil {
		return err
	}
	for _, id := range leftovers {
		if _, err := conn.ExecContext(ctx, "KILL "+id); err != nil && !hasCode(err, wire.ER_NO_SUCH_THREAD, wire.ER_KILL_DENIED_ERROR) {
			return explain(err)
		}
	}
	return nil
}
