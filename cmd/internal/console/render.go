package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/build"
)

//go:embed templates static
var files embed.FS

// pages has a set of templates for each file, on top of the layout and the parts that pages share.
// They are parsed on first use, which client commands never get to.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(wording).ParseFS(files, "templates/layout.html", "templates/parts/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	sets := map[string]*template.Template{}
	for _, name := range names {
		sets[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return sets
})

// A frame is what every template gets.
type frame struct {
	Title  string
	Caller api.Identity
	Data   any

	path string
}

func (f frame) Edits() bool     { return f.Caller.Role.Includes(access.Editor) }
func (f frame) IsAdmin() bool   { return f.Caller.Role.Includes(access.Admin) }
func (f frame) HasToken() bool  { return f.Caller.Name != "" && !access.IsOpen(f.Caller.Name) }
func (f frame) Version() string { return build.Version() }

// A link is an item of the menu.
type link struct {
	Address, Label string
	Current        bool
}

func (f frame) Menu() []link {
	menu := []link{
		{Address: "/", Label: "Overview"}, {Address: "/sources", Label: "Sources"}, {Address: "/lab", Label: "Data lab"},
		{Address: "/views", Label: "Views"}, {Address: "/catalog", Label: "Catalog"}, {Address: "/routes", Label: "Routes"},
		{Address: "/screens", Label: "Screens"}, {Address: "/definitions", Label: "Definitions"},
	}
	if f.IsAdmin() {
		menu = append(menu, link{Address: "/tokens", Label: "Tokens"})
	}
	section, _, _ := strings.Cut(f.path[1:], "/")
	if within, isBelow := map[string]string{"add": "sources", "changes": "sources"}[section]; isBelow {
		section = within
	}
	for i := range menu {
		menu[i].Current = menu[i].Address == "/"+section
	}
	return menu
}

// page shows a whole page, or the part of it that is kept live.
func (v *visit) page(file, title string, data any) error {
	switch v.r.Header.Get(partHeader) {
	case "":
		return v.render(http.StatusOK, file, "page", title, data)
	case retryPart:
		v.w.Header().Set(reloadHeader, "true")
		return nil
	}
	return v.part(file, livePart, data)
}

func (v *visit) part(file, name string, data any) error {
	return v.render(http.StatusOK, file, name, "", data)
}

func (v *visit) render(status int, file, name, title string, data any) error {
	var content bytes.Buffer
	if err := pages()[file].ExecuteTemplate(&content, name, frame{title, v.caller, data, v.r.URL.Path}); err != nil {
		return fmt.Errorf("the console has a bug: %w", err)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = content.WriteTo(v.w) // the visitor may have left
	return nil
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// The system's own table of types may have none for these, or a wrong one.
	kind := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}[path.Ext(name)]
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
