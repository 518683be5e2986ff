package console

import (
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/connectors"
)

// maxUploadFields is for all that comes before the file.
const maxUploadFields = 1 << 20

func importPath(source, table string) string {
	return pathOf("source", source) + "/imports/" + url.PathEscape(table)
}

func showFileForm(v *visit) error {
	form := readingForm{Source: v.field("source"), Table: v.field("table")}
	if form.Source == "" || form.Table == "" {
		return v.page("add-file", "Import a file", readingForm{})
	}
	settings, err := get[connectors.ImportSettings](v, importPath(form.Source, form.Table))
	if err != nil {
		return err
	}
	form.Options.Reading = settings.Reading
	return v.page("add-file", "Import "+form.Source+"."+form.Table+" again", form)
}

// An upload is a file that is still arriving, and what to do with it.
type upload struct {
	source, table, name string
	request             api.ImportRequest
	file                *patientFile
}

// upload reads the form's fields, which the script sends before the file.
func (v *visit) upload() (u upload, err error) {
	parts, err := v.r.MultipartReader()
	for room := int64(maxUploadFields); err == nil && u.file == nil; {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		} else if part.FileName() != "" {
			u.name, u.file = part.FileName(), &patientFile{part: part, connection: http.NewResponseController(v.w)}
			break
		}
		var value []byte
		value, err = io.ReadAll(io.LimitReader(part, room))
		if room -= int64(len(value) + len(part.FormName()) + 100); room <= 0 {
			return u, refuse("the form's text is over the limit of %d MiB; shorten the transform", maxUploadFields>>20)
		}
		v.r.Form.Set(part.FormName(), string(value))
	}
	if err != nil {
		return u, refuse("no file arrived; choose one, and try again")
	}
	stem, _, _ := strings.Cut(u.name, ".")
	u.source, u.table = cmp.Or(v.field("source"), "files"), cmp.Or(v.field("table"), plainName(stem), "upload")
	settings, err := get[connectors.ImportSettings](v, importPath(u.source, u.table))
	err = cmp.Or(err, v.readInto(&settings.Reading))
	u.request = api.ImportRequest{Settings: &settings, Permit: v.permit(), Personal: v.list("personal", ",")}
	return u, err
}

// A patientFile may take any time, as long as it keeps coming.
type patientFile struct {
	// mu is for withUpload, beside a reader that has yet to learn that its upload has failed.
	mu         sync.Mutex
	part       io.Reader
	connection *http.ResponseController
}

func (f *patientFile) Read(into []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.connection.SetReadDeadline(time.Now().Add(api.BodyTimeout))
	size, err := f.part.Read(into)
	if err != nil {
		// The import goes on long after the last byte, and a deadline that passes would cancel it.
		_ = f.connection.SetReadDeadline(time.Time{})
	}
	return size, err
}

// withUpload reads the file to its end whatever happens, since a browser hears no answer while it is still sending.
func withUpload(handle func(*visit, upload) error) func(*visit) error {
	return func(v *visit) error {
		if !v.caller.Role.Includes(access.Editor) {
			return refuse("this needs the role editor; ask an admin for another token")
		}
		u, err := v.upload()
		if err == nil {
			err = handle(v, u)
		}
		if u.file != nil {
			_, _ = io.Copy(io.Discard, u.file)
		}
		return err
	}
}

func (v *visit) permit() connectors.Permit {
	return connectors.Permit{MassDelete: v.field("allow_mass_delete") != "", NewColumns: v.field("new_columns") != ""}
}

func previewFile(v *visit, u upload) error {
	sample, err := client.Upload[connectors.Sample](v.r.Context(), v.api, http.MethodPost, importPath(u.source, u.table)+"/preview", u.request, u.name, u.file)
	sample.Table = u.table
	return v.showSample(sample, func(column string) string { return column }, err)
}

func importFile(v *visit, u upload) error {
	// The form for a new table has not asked about replacing rows, and lacks the table's key and transform.
	if v.field("again") == "" {
		source, err := get[connectors.Status](v, pathOf("source", u.source))
		if err != nil && statusOf(err) != http.StatusNotFound {
			return err
		} else if slices.ContainsFunc(source.Tables, func(table connectors.TableStatus) bool { return table.Name == u.table }) {
			return refuse("there is a table %s.%s already; give another name, or choose Import again on the page of source %[1]s", u.source, u.table)
		}
	}
	imported, err := client.Upload[api.Imported](v.r.Context(), v.api, http.MethodPut, importPath(u.source, u.table), u.request, u.name, u.file)
	if err == nil && len(imported.Warnings) > 0 {
		return v.part("layout", "saved", saved{pathOf("source", u.source), imported.Warnings})
	}
	return v.goTo(err, pathOf("source", u.source))
}
