package contract

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// A Claimer is a source in which a node that froze or was cut off can leave sessions behind.
type Claimer interface {
	// Claim makes this the source's one capture. It ends the sessions of earlier claims, after which
	// those can change nothing in the source. No scan or log is open when it is called.
	//
	// It must list those sessions, then call confirm, and only then end them. confirm fails once a
	// later owner has begun, so a node that wakes at any point of this can end none of that one's.
	Claim(ctx context.Context, confirm func(context.Context) error) error
}

// CaptureTag returns a short name for the sessions of the capture that has this slot name.
func CaptureTag(slot string) string {
	digest := sha256.Sum256([]byte(slot))
	return fmt.Sprintf("datasponge capture %x", digest[:12])
}

// A Shedder is a Keeper that can let go of its log on a condition that the source itself checks.
// What Guard said may be long out of date on a node that was frozen.
type Shedder interface {
	// Shed gives up the log if more than Config.MaxLogBytes of it is kept now.
	Shed(ctx context.Context) error
}

// Shed lets go of a log that is over its limit, in the safest way that the keeper has.
func Shed(ctx context.Context, keeper Keeper) error {
	if shedder, sheds := keeper.(Shedder); sheds {
		return shedder.Shed(ctx)
	}
	return keeper.Release(ctx)
}
