package console

import (
	"html/template"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Past these, text is shown plain: a lexer's patterns can take long on odd input.
const (
	maxHighlightBytes = 64 << 10
	highlightTime     = 300 * time.Millisecond
)

// lexerNames are the languages that pages show.
var lexerNames = map[string]string{"sql": "sql", "yaml": "yaml", "json": "json", "js": "javascript", "cel": "javascript", "go": "go", "python": "python"}

// highlight returns text with its tokens in spans. An editor lays it under the text itself, so no character may change.
func highlight(language, text string) template.HTML {
	var out strings.Builder
	var previous string
	if name, known := lexerNames[language]; known && len(text) <= maxHighlightBytes {
		tokens, err := lexers.Get(name).Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
		for deadline := time.Now().Add(highlightTime); err == nil && time.Now().Before(deadline); {
			token := tokens()
			if token == chroma.EOF || !strings.HasPrefix(text, token.Value) {
				break
			}
			// The lexer of SQL takes any dialect's keyword for one, even as a part of a name.
			isName := previous == "." || strings.HasPrefix(text[len(token.Value):], ".") || len(token.Value) == 1
			if class := classOf(token.Type); class != "" && (class != "keyword" || language != "sql" || !isName) {
				out.WriteString(`<span class="` + class + `">` + template.HTMLEscapeString(token.Value) + "</span>")
			} else {
				out.WriteString(template.HTMLEscapeString(token.Value))
			}
			text, previous = text[len(token.Value):], token.Value
		}
	}
	return template.HTML(out.String() + template.HTMLEscapeString(text))
}

func classOf(kind chroma.TokenType) string {
	switch {
	case kind.InCategory(chroma.Keyword) || kind == chroma.NameTag:
		return "keyword"
	case kind.InCategory(chroma.Comment):
		return "comment"
	case kind.InSubCategory(chroma.LiteralString):
		return "string"
	case kind.InSubCategory(chroma.LiteralNumber):
		return "numeral"
	}
	return ""
}

func highlightText(v *visit) error {
	return v.part("layout", "highlighted", editor{Language: v.field("language"), Text: v.text("text")})
}
