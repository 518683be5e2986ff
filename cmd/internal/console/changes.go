package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	// tailRate is how many changes a second a tail shows. It counts the others.
	tailRate = 20
	// historyChanges is how many of a row's newest changes are shown.
	historyChanges = 200
)

// A changeLine is a line of the API's tail or history.
type changeLine struct {
	Before, After  json.RawMessage
	Op             string
	Millis         int64 `json:"ts_ms"`
	Error, Warning string
}

type shownChange struct {
	Kind, Tone string
	At         time.Time
	Values     []member
	// Skipped counts the changes before this one that are not shown.
	Skipped int
}

func (line changeLine) shown() shownChange {
	change := shownChange{
		Kind: map[string]string{"r": "read", "c": "insert", "u": "update", "d": "delete"}[line.Op],
		Tone: map[string]string{"r": "busy", "c": "good", "u": "warn", "d": "bad"}[line.Op], At: time.UnixMilli(line.Millis),
	}
	before, after := membersOf(line.Before), membersOf(line.After)
	if after == nil {
		before, after = nil, before
	}
	for i, value := range after {
		if i < len(before) && before[i].raw != value.raw {
			value.Was = &before[i].cell
		}
		change.Values = append(change.Values, value)
	}
	return change
}

// eachChange reads one of the API's streams of changes to its end.
func eachChange(stream io.Reader, take func(changeLine) error) error {
	for decoder := json.NewDecoder(stream); ; {
		var line changeLine
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) {
			return nil
		} else if line.Error != "" {
			err = errors.New(line.Error)
		} else if err == nil {
			err = take(line)
		}
		if err != nil {
			return err
		}
	}
}

func showChanges(v *visit) error { return v.page("changes", v.text("table"), v.text("table")) }

// tail sends each change as a part, ended by a NUL, which no part holds.
func tail(v *visit) error {
	stream, err := v.api.Open(v.r.Context(), http.MethodGet, "/changes?table="+url.QueryEscape(v.text("table")), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	// Asks nginx to pass each part on as it comes.
	v.w.Header().Set("X-Accel-Buffering", "no")
	connection := http.NewResponseController(v.w)
	_ = connection.Flush()
	write := func(name string, data any) error {
		var part bytes.Buffer
		if err := pages()["layout"].ExecuteTemplate(&part, name, data); err != nil {
			return err
		}
		_, _ = v.w.Write(append(part.Bytes(), 0))
		return connection.Flush()
	}
	var second time.Time
	var sent, skipped int
	err = eachChange(stream, func(line changeLine) error {
		if time.Since(second) >= time.Second {
			second, sent = time.Now(), 0
		}
		if sent++; sent > tailRate {
			if skipped++; sent == tailRate+1 {
				return write("change-flood", tailRate)
			}
			return nil
		}
		change := line.shown()
		change.Skipped, skipped = skipped, 0
		return write("change", change)
	})
	if err != nil {
		_ = write("change-failure", err.Error()) // the visitor may have left
	}
	return nil
}

func showHistory(v *visit) error {
	query := url.Values{"table": {v.text("table")}, "key": {v.text("key")}}
	stream, err := v.api.Open(v.r.Context(), http.MethodGet, "/history?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	var shown struct {
		Changes  []shownChange
		Warnings []string
		Total    int
	}
	err = eachChange(stream, func(line changeLine) error {
		if line.Warning != "" {
			shown.Warnings = append(shown.Warnings, line.Warning)
			return nil
		}
		if shown.Total++; shown.Total > historyChanges {
			shown.Changes = shown.Changes[1:]
		}
		shown.Changes = append(shown.Changes, line.shown())
		return nil
	})
	if err != nil {
		return err
	}
	slices.Reverse(shown.Changes)
	return v.part("layout", "history", shown)
}
