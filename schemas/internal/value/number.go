package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// parseDigits reads 1 to 19 digits, which cannot overflow.
func parseDigits(text []byte) (n uint64, ok bool) {
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= 19
}

func parseLong(text []byte) (int64, bool) {
	digits, negative := cutSign(text)
	n, ok := parseDigits(digits)
	if negative {
		return int64(-n), ok && n <= -math.MinInt64
	}
	return int64(n), ok && n <= math.MaxInt64
}

// The quiet NaNs that Java writes. One pattern for all keeps images comparable.
const (
	nan32 = 0x7fc00000
	nan64 = 0x7ff8000000000000
)

func encodeFloat(dst, text []byte, size int) (_ []byte, fits bool) {
	f, err := strconv.ParseFloat(string(text), size)
	// Go alone reads underscores, and rounds an underflow to zero.
	if err != nil || bytes.IndexByte(text, '_') >= 0 || f == 0 && !spellsZero(text) {
		return dst, false
	}
	switch {
	case size == 32 && math.IsNaN(f):
		return binary.LittleEndian.AppendUint32(dst, nan32), true
	case size == 32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), true
	case math.IsNaN(f):
		return binary.LittleEndian.AppendUint64(dst, nan64), true
	default:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), true
	}
}

func spellsZero(text []byte) bool {
	rest := bytes.TrimLeft(text, "+-0.")
	return len(rest) == 0 || rest[0]|lowerCase == 'e'
}

func decodeFloat(dst []byte, r *Reader, size int) []byte {
	raw := r.take(int64(size / 8))
	if raw == nil {
		return dst
	}
	// Postgres writes an exponent outside [low, high).
	var f, low, high float64
	if size == 32 {
		f, low, high = float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), float64(float32(1e-4)), 1e6
	} else {
		f, low, high = math.Float64frombits(binary.LittleEndian.Uint64(raw)), 1e-4, 1e15
	}
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 || low <= magnitude && magnitude < high:
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	default:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
}
