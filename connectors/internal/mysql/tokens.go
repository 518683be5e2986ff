package mysql

import "strings"

type tokenKind uint8

const (
	tokenWord tokenKind = iota
	// tokenName is in backticks or in double quotes, which mean a name under ANSI_QUOTES.
	tokenName
	tokenString
	tokenSymbol
)

type token struct {
	kind tokenKind
	text string
}

type tokens []token

// tokenize splits SQL and drops its comments, but for those that a server runs.
func tokenize(sql string, backslashEscapes bool) (found tokens) {
	for sql != "" {
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case strings.HasPrefix(sql, "/*!") || strings.HasPrefix(sql, "/*M!"):
			_, sql, _ = strings.Cut(sql, "!")
			sql = strings.TrimLeft(sql, "0123456789")
		case strings.HasPrefix(sql, "*/"):
			sql = sql[2:]
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case c == '#' || strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
			_, sql, _ = strings.Cut(sql, "\n")
		case c == '`' || c == '"' || c == '\'':
			quoted := token{kind: tokenName}
			if c == '\'' {
				quoted.kind = tokenString
			}
			quoted.text, sql = cutQuoted(sql, backslashEscapes && c != '`')
			found = append(found, quoted)
		case isWordByte(c):
			end := 1
			for end < len(sql) && isWordByte(sql[end]) {
				end++
			}
			found, sql = append(found, token{tokenWord, sql[:end]}), sql[end:]
		default:
			found, sql = append(found, token{tokenSymbol, sql[:1]}), sql[1:]
		}
	}
	return found
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var escapedBytes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}

func cutQuoted(sql string, backslashEscapes bool) (text, rest string) {
	var unquoted []byte
	for i := 1; i < len(sql); i++ {
		c := sql[i]
		switch {
		case c == '\\' && backslashEscapes && i+1 < len(sql):
			i++
			if meant, special := escapedBytes[sql[i]]; special {
				c = meant
			} else {
				c = sql[i]
			}
		case c == sql[0] && i+1 < len(sql) && sql[i+1] == c:
			i++
		case c == sql[0]:
			return string(unquoted), sql[i+1:]
		}
		unquoted = append(unquoted, c)
	}
	return string(unquoted), ""
}

// startsWith reports whether the first tokens are these keywords.
func (t tokens) startsWith(words ...string) bool {
	for i, word := range words {
		if i >= len(t) || t[i].kind != tokenWord || !strings.EqualFold(t[i].text, word) {
			return false
		}
	}
	return true
}

func (t tokens) startsWithAny(words ...string) bool {
	for _, word := range words {
		if t.startsWith(word) {
			return true
		}
	}
	return false
}

// skipping drops any of these keywords from the start.
func (t tokens) skipping(words ...string) tokens {
	for t.startsWithAny(words...) {
		t = t[1:]
	}
	return t
}

// after returns what follows the first of these keywords, and whether there is one.
func (t tokens) after(words ...string) (tokens, bool) {
	for i := range t {
		if t[i:].startsWithAny(words...) {
			return t[i+1:], true
		}
	}
	return nil, false
}
