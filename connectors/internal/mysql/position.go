package mysql

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// A place is a point in one server's log.
type place struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

func (p place) fileNumber() uint64 {
	number, _ := strconv.ParseUint(p.File[strings.LastIndexByte(p.File, '.')+1:], 10, 64)
	return number
}

func (p place) isBefore(other place) bool {
	if p.File == other.File {
		return p.Offset < other.Offset
	}
	return cmp.Or(cmp.Compare(p.fileNumber(), other.fileNumber()), cmp.Compare(p.Offset, other.Offset)) < 0
}

// A position is a place, with what it takes to know that log again, or to find the same point in a replica's.
type position struct {
	place
	Server string `json:"server"`
	// Born is when the file was begun. After a reset, another file has the same name.
	Born uint32 `json:"born,omitempty"`
	// Executed is MySQL's set of GTIDs. It is nil without them.
	Executed *string `json:"executed,omitempty"`
	// Previous and Last are MariaDB's last two GTIDs, and LastAt the time of the last.
	Previous string `json:"previous,omitempty"`
	Last     string `json:"last,omitempty"`
	LastAt   uint32 `json:"last_at,omitempty"`
	// LogsCascades changes when a server is upgraded, after which its older files cannot be read in the same way.
	LogsCascades bool `json:"logs_cascades,omitempty"`
}

func (p position) String() string {
	text, _ := json.Marshal(p)
	return string(text)
}

func parsePosition(text string) (p position, ok bool) {
	err := json.Unmarshal([]byte(text), &p)
	return p, err == nil && p.File != ""
}
