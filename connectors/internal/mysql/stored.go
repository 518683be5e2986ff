package mysql

import (
	"fmt"
	"strconv"

	wire "github.com/go-mysql-org/go-mysql/mysql"
)

// A cursor reads the server's binary formats. It panics past the end, which recoverAsUnreadable catches.
type cursor []byte

func (c *cursor) take(n int) []byte {
	rest := (*c)[n:]
	taken := (*c)[:n:n]
	*c = rest
	return taken
}

func (c *cursor) unsigned(size int) uint64 { return wire.FixedLengthInt(c.take(size)) }

func (c *cursor) signed(size int) int64 {
	unused := 64 - 8*size
	return int64(c.unsigned(size)<<unused) >> unused
}

// length reads a length-encoded integer.
func (c *cursor) length() int {
	n, _, size := wire.LengthEncodedInt(*c)
	c.take(size)
	return int(n)
}

// counted reads bytes that follow their count.
func (c *cursor) counted(countSize int) []byte { return c.take(int(c.unsigned(countSize))) }

func recoverAsUnreadable(err *error) {
	if cause := recover(); cause != nil {
		*err = unreadable(fmt.Sprint("an event of the binary log is malformed: ", cause))
	}
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	var scratch [20]byte
	digits := strconv.AppendUint(scratch[:0], n, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// A stored decimal has groups of nine digits on both sides of the point, and a shorter one at each end.
const groupDigits = 9

var groupBytes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

func appendStoredDecimal(dst []byte, data *cursor, precision, scale int) []byte {
	// The first bit is set for a positive number, and a negative one has all its bits inverted.
	negative, first := (*data)[0]&0x80 == 0, true
	text := append(make([]byte, 0, 96), "-0"...)
	group := func(digits int) {
		if size := groupBytes[digits]; size > 0 {
			n := bigEndian(data.take(size))
			if first {
				n, first = n^1<<(8*size-1), false
			}
			if negative {
				n ^= 1<<(8*size) - 1
			}
			text = appendPadded(text, n, digits)
		}
	}
	whole := precision - scale
	group(whole % groupDigits)
	for range whole / groupDigits {
		group(groupDigits)
	}
	if scale > 0 {
		text = append(text, '.')
	}
	for range scale / groupDigits {
		group(groupDigits)
	}
	if group(scale % groupDigits); !negative {
		text = text[1:]
	}
	return appendDecimal(dst, text)
}

// A packed time has its microseconds in the low bits.
const fractionBits = 24

// microsPerUnit is what the last place of a fraction is worth, by the bytes that the fraction takes.
var microsPerUnit = [...]int64{0, 10_000, 100, 1}

// takePacked reads a DATETIME or TIME, which is one big-endian number with its first bit inverted.
func takePacked(data *cursor, wholeBytes, digits int) int64 {
	fractionBytes := (digits + 1) / 2
	size := wholeBytes + fractionBytes
	n, sign := int64(bigEndian(data.take(size))-1<<(8*size-1)), int64(1)
	if n < 0 {
		n, sign = -n, -1
	}
	return sign * (n>>(8*fractionBytes)<<fractionBits + n&(1<<(8*fractionBytes)-1)*microsPerUnit[fractionBytes])
}

func appendCalendarDay(dst []byte, year, month, day uint64) []byte {
	return appendPadded(append(appendPadded(append(appendPadded(dst, year, 4), '-'), month, 2), '-'), day, 2)
}

func appendPackedDateTime(dst []byte, packed int64) []byte {
	const clockBits = fractionBits + 17
	date := uint64(packed >> clockBits)
	dst = appendCalendarDay(dst, date>>5/13, date>>5%13, date&31)
	return appendPackedTime(append(dst, ' '), packed&(1<<clockBits-1))
}

func appendPackedTime(dst []byte, packed int64) []byte {
	if packed < 0 {
		dst, packed = append(dst, '-'), -packed
	}
	clock := uint64(packed >> fractionBits)
	dst = appendPadded(append(appendPadded(append(appendPadded(dst, clock>>12, 2), ':'), clock>>6&63, 2), ':'), clock&63, 2)
	return appendPadded(append(dst, '.'), uint64(packed&(1<<fractionBits-1)), 6)
}
