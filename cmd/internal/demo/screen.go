package demo

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/data-sponge/datasponge/cmd/internal/redact"
)

const (
	eraseBelow = "\x1b[J"
	eraseLine  = "\x1b[K"
	// A line that wrapped would spoil the count of lines to go back up.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// A screen prints lines that stay and, below them, a frame that the next one replaces.
// Where the output is no terminal, frames follow one another.
type screen struct {
	out                io.Writer
	descriptor         int
	isTerminal, colour bool

	mu sync.Mutex
	// frameHeight is how many lines above the cursor may be overwritten.
	frameHeight int
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out}
	if file, isFile := out.(*os.File); isFile {
		s.descriptor = int(file.Fd())
		s.isTerminal = term.IsTerminal(s.descriptor) && os.Getenv("TERM") != "dumb"
	}
	s.colour = s.isTerminal && os.Getenv("NO_COLOR") == ""
	return s
}

func (s *screen) say(lines ...string) { s.print(s.out, strings.Join(lines, "\n")+"\n") }

// Write prints the progress of the servers.
func (s *screen) Write(text []byte) (int, error) {
	s.say(dim(strings.TrimSuffix(string(text), "\n")))
	return len(text), nil
}

// logTo returns a writer to log whose lines no frame overwrites.
func (s *screen) logTo(log io.Writer) io.Writer { return logWriter{s, log} }

type logWriter struct {
	screen *screen
	log    io.Writer
}

func (w logWriter) Write(text []byte) (int, error) {
	w.screen.print(w.log, redact.Passwords(string(text)))
	return len(text), nil
}

// print puts text where the frame was. The next frame goes below it.
func (s *screen) print(to io.Writer, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frameHeight > 0 {
		fmt.Fprint(s.out, s.toFrameTop()+eraseBelow)
		s.frameHeight = 0
	}
	fmt.Fprint(to, s.paint(text))
}

func (s *screen) draw(frame []string) {
	if !s.isTerminal {
		s.say(frame...)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The cursor cannot go back up to lines that have scrolled away.
	if _, height, err := term.GetSize(s.descriptor); err == nil && height > 1 {
		frame = frame[max(0, len(frame)-height+1):]
	}
	var text strings.Builder
	for _, line := range frame {
		text.WriteString(eraseLine + s.paint(line) + "\n")
	}
	fmt.Fprint(s.out, s.toFrameTop()+wrapOff+text.String()+wrapOn+eraseBelow)
	s.frameHeight = len(frame)
}

// keepFrame leaves the present frame on the screen for good.
func (s *screen) keepFrame() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frameHeight = 0
}

func (s *screen) toFrameTop() string {
	if s.frameHeight == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA", s.frameHeight)
}

func (s *screen) paint(text string) string {
	if s.colour {
		return text
	}
	return plain(text)
}
