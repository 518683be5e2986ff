// Package browsertest drives headless Chromium as a user would: by what is visible, with the mouse and the keys.
//
// Every step waits until it can be taken. An error in the browser's console fails the test.
package browsertest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// A Tab is one browser with one page.
type Tab struct {
	t   *testing.T
	ctx context.Context
	log *log
}

type log struct {
	sync.Mutex
	errors   []string
	expected *regexp.Regexp
}

func program(t *testing.T) string {
	for _, name := range []string{cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is missing; run `make deps`, or name its program in CHROMIUM")
	return ""
}

// Open starts a browser that lasts as long as the test.
func Open(t *testing.T) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	tab := &Tab{t, ctx, &log{}}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			tab.log.note(message)
		}
	}()
	go tab.closeDialogs(chromedp.Events(ctx, page.JavascriptDialogOpening))
	t.Cleanup(func() { tab.checkConsole() })
	tab.Display(1280, 900, "light")
	return tab
}

// closeDialogs answers the browser's own dialogs, which stop all else. It agrees to leave a page. Any other, such as an alert, is an error.
func (b *Tab) closeDialogs(dialogs iter.Seq2[page.EventJavascriptDialogOpening, error]) {
	for dialog, err := range dialogs {
		if err != nil {
			return
		}
		if dialog.Type != page.DialogTypeBeforeunload {
			b.log.note(chromedp.ConsoleMessage{Type: "error", Text: "a dialog says " + dialog.Message, URL: dialog.URL})
		}
		_, _ = chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // if it stays, the next step fails
	}
}

func (l *log) note(message chromedp.ConsoleMessage) {
	l.Lock()
	defer l.Unlock()
	text := message.Text + " at " + message.URL
	if slices.Contains([]chromedp.ConsoleType{"error", "warning", chromedp.ConsoleException}, message.Type) && (l.expected == nil || !l.expected.MatchString(text)) {
		l.errors = append(l.errors, text)
	}
}

func (b *Tab) checkConsole() {
	b.log.Lock()
	defer b.log.Unlock()
	if errors := b.log.errors; len(errors) > 0 {
		b.log.errors = nil
		b.t.Errorf("the browser's console has:\n%s", strings.Join(errors, "\n"))
	}
}

// For lends the tab to a subtest.
func (b *Tab) For(t *testing.T) *Tab {
	lent := &Tab{t, b.ctx, b.log}
	t.Cleanup(lent.checkConsole)
	return lent
}

// Expect lets the console have errors that match, until the test ends.
func (b *Tab) Expect(pattern string) {
	set := func(expected *regexp.Regexp) {
		b.log.Lock()
		defer b.log.Unlock()
		b.log.expected = expected
	}
	set(regexp.MustCompile(pattern))
	b.t.Cleanup(func() { set(nil) })
}

func run[T any](b *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, laketest.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := run(b, chromedp.Steps(steps...))
	require.NoError(b.t, err)
}

// Display sets the window's size, and the scheme to light or dark. Motion is reduced, which spares the processor.
func (b *Tab) Display(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	require.NoError(b.t, err)
}

// Go opens an address.
func (b *Tab) Go(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
}

// settled is JavaScript that throws while the page loads, or awaits the answer to an action, which may lead to another page.
const settled = `if (document.readyState !== "complete" || document.querySelector("html[data-acting]")) throw "the page is busy";`

// Eval calls a JavaScript function in a page that has settled, again and again until it does not throw.
func Eval[T any](b *Tab, function string, args ...any) (result T) {
	b.t.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	require.NoError(b.t, err)
	laketest.Eventually(b.t, func(attempt require.TestingT) {
		result, err = run(b, chromedp.Evaluate[T](fmt.Sprintf(`%s (%s)(...%s)`, settled, function, encoded)))
		require.NoError(attempt, err)
	})
	return result
}

// find is JavaScript that gives the first visible element of a selector that has some text.
const find = `((selector, text) => {
	const found = [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(text));
	if (!found) throw new Error("no " + selector + " shows " + JSON.stringify(text) + " at " + location.href + ", which has:\n" + document.body.innerText.slice(0, 3000));
	return found;
})`

// See returns the text of an element, once that has some text. White space counts as one space.
func (b *Tab) See(selector, text string) string {
	b.t.Helper()
	return Eval[string](b, `(...args) => `+find+`(...args).innerText.replace(/\s+/g, " ").trim()`, selector, text)
}

// Count returns how many elements match now.
func (b *Tab) Count(selector string) int {
	b.t.Helper()
	return Eval[int](b, `selector => document.querySelectorAll(selector).length`, selector)
}

// Click clicks an element that has some text, once nothing covers it.
func (b *Tab) Click(selector, text string) {
	b.t.Helper()
	at := Eval[[2]float64](b, `(...args) => {
		const found = `+find+`(...args);
		found.scrollIntoView({block: "center", inline: "center"});
		const box = found.getClientRects()[0], at = [box.left + box.width / 2, box.top + box.height / 2];
		if (found.disabled || found.ariaBusy || !found.contains(document.elementFromPoint(...at))) throw new Error(args + " is covered or busy");
		return at;
	}`, selector, text)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// Press clicks a button, or a link that looks like one.
func (b *Tab) Press(label string) {
	b.t.Helper()
	b.Click("main :is(button, .button)", label)
}

// Confirm agrees to the question that has some text.
func (b *Tab) Confirm(question string) {
	b.t.Helper()
	b.See("dialog", question)
	b.Click("dialog [value=yes]", "")
}

// Fill replaces the text of the visible field of that name, as by pasting.
func (b *Tab) Fill(name, text string) {
	b.t.Helper()
	Eval[bool](b, `selector => { const field = `+find+`(selector, ""); field.focus(); field.select(); return true }`, "[name="+name+"]")
	if text == "" {
		b.Keys(kb.Delete)
		return
	}
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
}

// Value returns what a field holds.
func (b *Tab) Value(name string) string {
	b.t.Helper()
	return Eval[string](b, `name => document.getElementsByName(name)[0].value`, name)
}

// Keys types at whatever has the focus.
func (b *Tab) Keys(keys string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 {
			// Sent with the press, the character is dropped where the page takes the key for itself.
			events[0].Text, events = events[1].Text, []*input.DispatchKeyEventParams{events[0], events[2]}
		}
		for _, event := range events {
			chromedp.KeyModifiers(modifiers...)(event)
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			require.NoError(b.t, err)
		}
	}
}

// Choose gives the page's file field a file.
func (b *Tab) Choose(path string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{path}))
}

// Screenshot writes the whole page as PNG, and leaves the window as tall as that.
func (b *Tab) Screenshot(path string) {
	b.t.Helper()
	size := Eval[[2]int64](b, `() => [innerWidth, document.documentElement.scrollHeight]`)
	b.do(chromedp.EmulateViewport(size[0], size[1]))
	picture, err := run(b, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(path, picture, 0o644))
}
