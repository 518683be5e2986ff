package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/redact"
	"github.com/data-sponge/datasponge/streams"
)

const (
	auditFormat = 1
	// maxText bounds each text of an entry.
	maxText = 8 << 10
	// deniedEntryRate keeps a token that may change nothing from filling the log.
	deniedEntryRate = 2
)

// The outcomes of a change.
const (
	Done    = "done"
	Denied  = "denied"
	Refused = "refused"
	Failed  = "failed"
	Unknown = "unknown"
)

// A Change is what someone asked for. It must hold no secret.
type Change struct {
	Action  string `json:"action" doc:"The operation, such as create-view"`
	Subject string `json:"subject,omitempty" doc:"The name of what it acts on"`
	Detail  string `json:"detail,omitempty"`
}

// An Entry is one change, with who asked for it and how it ended.
type Entry struct {
	Number  int64     `json:"number,omitempty" doc:"Rises with each entry, not always by one"`
	Time    time.Time `json:"time" doc:"When the change started"`
	Token   string    `json:"token" doc:"The token's name, or (server token), or (no token)"`
	TokenID string    `json:"token_id,omitempty"`
	Role    Role      `json:"role"`
	Address string    `json:"address" doc:"Where the connection came from"`
	Node    string    `json:"node" doc:"The node that was asked"`
	Change
	Outcome string    `json:"outcome" doc:"done; denied to the token; refused as wrong; failed, perhaps part of the way; or unknown, if it is running or its node was lost"`
	Error   string    `json:"error,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
}

// An entry is stored twice under one key: with the outcome unknown before the change, and whole after it.
type storedEntry struct {
	Format int `json:"format"`
	Entry
}

// An Audit is a lake's audit log.
type Audit struct {
	lake *streams.Lake
	log  *streams.AuditLog
}

// AuditOf returns that of a lake.
func AuditOf(lake *streams.Lake) *Audit { return &Audit{lake, lake.AuditLog()} }

// Record makes a change for the caller in ctx, unless its entry cannot be written first.
func Record(ctx context.Context, change Change, perform func() error) error {
	caller := CallerOf(ctx)
	if err := caller.Need(Anyone); err != nil {
		return err
	}
	lake := caller.gate.lake.Load()
	// Unlike a read, a change does not go ahead on what the node happens to have.
	if err := lake.catchUp(ctx, lake.audit.lake.Ping); err != nil {
		return err
	}
	if !caller.stillHolds(lake) {
		return caller.gate.deny(reasonToken, errWrongToken)
	}
	return lake.audit.record(ctx, caller, change, perform)
}

func (c Caller) stillHolds(lake *guarded) bool {
	switch c.Name {
	case serverCaller:
		return true
	case openCaller:
		return c.gate.isOpen()
	}
	stored, _ := lake.tokens.store.Get(c.Name)
	return stored.ID == c.ID && stored.withState().State == Active
}

// RecordDenial notes a change that the caller's role does not allow, as far as that can be done.
func RecordDenial(ctx context.Context, change Change, denial error) {
	if caller := CallerOf(ctx); caller.gate != nil && caller.gate.denials.allow(caller.Name) {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		_ = caller.gate.lake.Load().audit.record(ctx, caller, change, func() error { return denial })
	}
}

func (a *Audit) record(ctx context.Context, caller Caller, change Change, perform func() error) error {
	key, entry := rand.Text(), Entry{
		Time: time.Now().UTC(), Token: caller.Name, TokenID: caller.ID, Role: caller.Role, Address: caller.Address, Node: a.lake.Node(),
		Change: Change{change.Action, cleaned(change.Subject), cleaned(change.Detail)}, Outcome: Unknown,
	}
	if err := a.append(ctx, key, entry); err != nil {
		return fmt.Errorf("nothing was changed, since the audit log cannot be written: %w", err)
	}
	err := perform()
	if entry.Outcome, entry.Ended = outcomeOf(err), time.Now().UTC(); err != nil {
		entry.Error = cleaned(CauseOf(ctx, err).Error())
	}
	a.lake.Logger().Info("audit", "action", entry.Action, "subject", entry.Subject, "token", entry.Token, "address", entry.Address, "outcome", entry.Outcome)
	// The outcome is wanted most when the caller has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaPatience)
	defer cancel()
	if err := a.append(ctx, key, entry); err != nil {
		a.lake.Logger().Error("the audit log lacks the outcome of a change", "action", entry.Action, "subject", entry.Subject, "error", err)
	}
	return err
}

// CauseOf returns the denial that ended a request, if that is why it failed, and otherwise err.
func CauseOf(ctx context.Context, err error) error {
	if denial, ended := errors.AsType[*Denial](context.Cause(ctx)); ended && err != nil {
		return denial
	}
	return err
}

func outcomeOf(err error) string {
	denial, denied := errors.AsType[*Denial](err)
	switch {
	case err == nil:
		return Done
	case denied && denial.Status == http.StatusForbidden:
		return Denied
	case errors.As(err, new(*streams.Refusal)):
		return Refused
	}
	return Failed
}

func cleaned(text string) string {
	if text = secretForm.ReplaceAllString(redact.Passwords(text), "${1}***"); len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}

func (a *Audit) append(ctx context.Context, key string, entry Entry) error {
	value, err := json.Marshal(storedEntry{auditFormat, entry})
	if err != nil {
		return err
	}
	return a.log.Append(ctx, []byte(key), value)
}

// A Filter picks entries. Each field that is set must hold.
type Filter struct {
	Token   string    `query:"token" doc:"A token's name"`
	Subject string    `query:"subject" doc:"The name of a source, view, token or registry subject"`
	Since   time.Time `query:"since"`
	Before  int64     `query:"before" minimum:"0" doc:"Only entries with a lower number, for the next page"`
	Limit   int       `query:"limit" minimum:"1" maximum:"10000" default:"100"`
}

func (f Filter) takes(entry Entry) bool {
	return cmp.Or(f.Token, entry.Token) == entry.Token && cmp.Or(f.Subject, entry.Subject) == entry.Subject &&
		!entry.Time.Before(f.Since) && (f.Before == 0 || entry.Number < f.Before)
}

// Read returns the newest entries that a filter takes, newest first.
func (a *Audit) Read(ctx context.Context, filter Filter) ([]Entry, error) {
	found := page{filter: filter, ended: map[string]Entry{}}
	err := a.log.ReadBack(ctx, found.visit)
	return found.finish(), err
}

// A page pairs the log's records, from the newest on. An entry has the number of its first record,
// or that of its outcome if the topic was compacted or trimmed and the first is gone.
type page struct {
	filter  Filter
	entries []Entry
	// ended has, by key, the outcomes whose first record has not come yet. awaited counts those that the filter takes.
	ended   map[string]Entry
	awaited int
}

func (p *page) full() bool { return len(p.entries) >= p.filter.Limit }

func (p *page) visit(offset int64, key, value []byte) (more bool) {
	var stored storedEntry
	if json.Unmarshal(value, &stored) != nil || stored.Format != auditFormat {
		stored.Entry = Entry{Change: Change{Action: "unreadable", Detail: "a record by a newer build, or by another writer"}, Outcome: Unknown}
	}
	entry, paired := p.ended[string(key)]
	if delete(p.ended, string(key)); !paired {
		entry = stored.Entry
	} else if p.filter.takes(entry) {
		p.awaited--
	}
	switch entry.Number = offset + 1; {
	case p.full():
	case stored.Outcome != Unknown:
		if p.ended[string(key)] = entry; p.filter.takes(entry) {
			p.awaited++
		}
	case p.filter.takes(entry):
		p.entries = append(p.entries, entry)
	}
	// Only the rest of the log can tell whether an outcome stands alone, and so belongs on this page.
	return !p.full() || p.awaited > 0
}

func (p *page) finish() []Entry {
	entries := append([]Entry{}, p.entries...)
	for _, alone := range p.ended {
		if p.filter.takes(alone) {
			entries = append(entries, alone)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Number, a.Number) })
	return entries[:min(len(entries), p.filter.Limit)]
}
