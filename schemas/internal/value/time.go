package value

import (
	"bytes"
	"time"
)

const (
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	microsPerDay    = secondsPerDay * microsPerSecond

	// Years 1 to 9999, counted from 1970. Python's dates end there, and one outside would stop its consumer.
	firstDay   = -719162
	lastDay    = 2932896
	firstMicro = firstDay * microsPerDay
	lastMicro  = (lastDay+1)*microsPerDay - 1

	dateLength  = len("2006-01-02")
	clockLength = len("15:04:05")
)

func parseDate(text []byte) (days int64, ok bool) {
	if len(text) != dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	// A part that is not a number comes back as 0, which none of them may be.
	year, _ := parseDigits(text[:4])
	month, _ := parseDigits(text[5:7])
	day, _ := parseDigits(text[8:])
	if year == 0 || month == 0 || month > 12 || day == 0 {
		return 0, false
	}
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	return date.Unix() / secondsPerDay, day <= 28 || date.Day() == int(day)
}

// parseClock reads hh, hh:mm or hh:mm:ss.
func parseClock(text []byte) (seconds int64, ok bool) {
	if len(text)%3 != 2 || len(text) > clockLength {
		return 0, false
	}
	for i := 0; i < clockLength; i += 3 {
		seconds *= 60
		if i < len(text) {
			part, ok := parseDigits(text[i : i+2])
			if !ok || part > 59 || i > 0 && text[i-1] != ':' {
				return 0, false
			}
			seconds += int64(part)
		}
	}
	return seconds, seconds < secondsPerDay
}

func parseTime(text []byte) (micros int64, ok bool) {
	if len(text) < clockLength {
		return 0, false
	}
	seconds, ok := parseClock(text[:clockLength])
	if !ok || len(text) == clockLength {
		return seconds * microsPerSecond, ok
	}
	digits := text[clockLength+1:]
	fraction, ok := parseDigits(digits)
	for range 6 - len(digits) {
		fraction *= 10
	}
	return seconds*microsPerSecond + int64(fraction), ok && text[clockLength] == '.' && len(digits) <= 6
}

func parseTimestamp(text []byte) (micros int64, ok bool) {
	if len(text) <= dateLength || text[dateLength] != ' ' && text[dateLength] != 'T' {
		return 0, false
	}
	days, dateOK := parseDate(text[:dateLength])
	micros, timeOK := parseTime(text[dateLength+1:])
	return days*microsPerDay + micros, dateOK && timeOK
}

func parseInstant(text []byte) (micros int64, ok bool) {
	zone := bytes.LastIndexAny(text, "+-Z")
	if zone < 0 {
		return 0, false
	}
	micros, ok = parseTimestamp(text[:zone])
	if text[zone] == 'Z' {
		return micros, ok && zone == len(text)-1
	}
	offset, zoneOK := parseClock(text[zone+1:])
	if offset >= 16*60*60 { // Postgres's limit
		return 0, false
	}
	if text[zone] == '-' {
		offset = -offset
	}
	micros -= offset * microsPerSecond
	return micros, ok && zoneOK && firstMicro <= micros && micros <= lastMicro
}

func appendPair(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	dst = appendPair(appendPair(dst, year/100), year%100)
	dst = appendPair(append(dst, '-'), int(month))
	return appendPair(append(dst, '-'), day)
}

func appendTime(dst []byte, micros int64) []byte {
	seconds, fraction := int(micros/microsPerSecond), int(micros%microsPerSecond)
	dst = appendPair(dst, seconds/3600)
	dst = appendPair(append(dst, ':'), seconds/60%60)
	dst = appendPair(append(dst, ':'), seconds%60)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(append(dst, '.'), fraction/10000)
	dst = appendPair(appendPair(dst, fraction/100%100), fraction%100)
	return bytes.TrimRight(dst, "0")
}

func decodeTimestamp(dst []byte, r *Reader, separator byte) []byte {
	sinceFirst := r.between(firstMicro, lastMicro, "timestamp") - firstMicro
	dst = append(appendDate(dst, sinceFirst/microsPerDay+firstDay), separator)
	return appendTime(dst, sinceFirst%microsPerDay)
}
