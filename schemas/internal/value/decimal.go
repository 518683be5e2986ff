package value

import (
	"bytes"
	"errors"
	"slices"
)

var errDecimal = errors.New("a decimal is empty or has more digits than its precision")

// A decimal is its unscaled value in big-endian two's complement. math/big would allocate for each one,
// so we change base in the spare end of the caller's buffer, many digits at a step.
const (
	stepDigits = 16
	stepBase   = 1e16 // times 256, this still fits 64 bits
)

func encodeDecimal(dst, text []byte, precision, scale int) (_ []byte, fits bool) {
	text, negative := cutSign(text)
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole)+len(fraction) == 0 {
		return dst, false
	}
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	if len(whole) > precision-scale || len(fraction) > scale {
		return dst, false
	}

	start := len(dst) // dst[start:] is little-endian until it is reversed below
	step, factor := uint64(0), uint64(1)
	for i := range len(whole) + scale {
		digit := byte('0')
		if i < len(whole) {
			digit = whole[i]
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)]
		}
		if !isDigit(digit) {
			return dst, false
		}
		step, factor = step*10+uint64(digit-'0'), factor*10
		if factor == stepBase {
			dst, step, factor = multiplyAdd(dst, start, factor, step), 0, 1
		}
	}
	dst = append(multiplyAdd(dst, start, factor, step), 0)
	number := dst[start:]
	slices.Reverse(number)
	if negative {
		negate(number)
	}
	for len(number) > 1 && int8(number[0]) == int8(number[1])>>7 {
		number = number[1:] // it only repeated the sign
	}
	return moveDown(AppendString(dst, number), start, len(dst)), true
}

// multiplyAdd sets the little-endian number at dst[start:] to number*factor + carry.
func multiplyAdd(dst []byte, start int, factor, carry uint64) []byte {
	for i := start; i < len(dst); i++ {
		carry += uint64(dst[i]) * factor
		dst[i], carry = byte(carry), carry>>8
	}
	for ; carry > 0; carry >>= 8 {
		dst = append(dst, byte(carry))
	}
	return dst
}

func negate(number []byte) {
	carry := true
	for i := len(number) - 1; i >= 0; i-- {
		number[i] = ^number[i]
		if carry {
			number[i]++
			carry = number[i] == 0
		}
	}
}

// moveDown removes the scratch space dst[start:end].
func moveDown(dst []byte, start, end int) []byte { return append(dst[:start], dst[end:]...) }

func decodeDecimal(dst []byte, r *Reader, precision, scale int) []byte {
	raw := r.Bytes()
	// A byte holds more than two digits, and this bounds the quadratic work below.
	if len(raw) == 0 || len(raw) > precision/2+2 {
		r.Fail(errDecimal)
		return dst
	}
	start := len(dst)
	dst = append(dst, raw...)
	end, number, negative := len(dst), dst[start:], int8(raw[0]) < 0
	if negative {
		negate(number)
	}

	for len(number) > 0 { // the digits come out last first
		var rest uint64
		for i, b := range number {
			rest = rest<<8 | uint64(b)
			number[i], rest = byte(rest/stepBase), rest%stepBase
		}
		number = bytes.TrimLeft(number, "\x00")
		for i := 0; i < stepDigits && (rest > 0 || len(number) > 0); i++ {
			dst, rest = append(dst, '0'+byte(rest%10)), rest/10
		}
	}
	if len(dst)-end > precision {
		r.Fail(errDecimal)
	}
	for len(dst)-end <= scale {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, end+scale, '.')
	}
	if negative {
		dst = append(dst, '-')
	}
	slices.Reverse(dst[end:])
	return moveDown(dst, start, end)
}
