package console

import (
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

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
	file                io.Reader
}

// upload reads the form's fields, which the script sends before the file.
func (v *visit) upload() (u upload, err error) {
	parts, err := v.r.MultipartReader()
	for room := int64(maxUploadFields); err == nil && u.file == nil; {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		} else if part.FileName() != "" {
			u.name, u.file = part.FileName(), patientFile{part, http.NewResponseController(v.w)}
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
	v.readInto(&settings.Reading)
	u.request.Settings = &settings
	return u, err
}

// A patientFile may take any time, as long as it keeps coming.
type patientFile struct {
	io.Reader
	connection *http.ResponseController
}

func (f patientFile) Read(into []byte) (int, error) {
	_ = f.connection.SetReadDeadline(time.Now().Add(api.BodyTimeout))
	size, err := f.Reader.Read(into)
	if err != nil {
		// The import goes on long after the last byte, and a deadline that passes would cancel it.
		_ = f.connection.SetReadDeadline(time.Time{})
	}
	return size, err
}

func previewFile(v *visit) error {
	u, err := v.upload()
	if err != nil {
		return err
	}
	return v.showSample(client.Upload[connectors.Sample](v.r.Context(), v.api, http.MethodPost, importPath(u.source, u.table)+"/preview", u.request, u.name, u.file))
}

func importFile(v *visit) error {
	u, err := v.upload()
	if err != nil {
		return err
	}
	// The form for a new table has not asked about replacing rows, and lacks the table's key and transform.
	if v.field("again") == "" {
		source, err := get[connectors.Status](v, pathOf("source", u.source))
		if err != nil && statusOf(err) != http.StatusNotFound {
			return err
		} else if slices.ContainsFunc(source.Tables, func(table connectors.TableStatus) bool { return table.Name == u.table }) {
			return refuse("there is a table %s.%s already; give another name, or choose Import again on the page of source %[1]s", u.source, u.table)
		}
	}
	_, err = client.Upload[api.Imported](v.r.Context(), v.api, http.MethodPut, importPath(u.source, u.table), u.request, u.name, u.file)
	return v.goTo(err, pathOf("source", u.source))
}
