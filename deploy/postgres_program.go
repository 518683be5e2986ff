package deploy

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/deploy/internal/atomicdir"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
	"github.com/data-sponge/datasponge/deploy/internal/pgdist"
)

// postgresProgram is the child.Program of a Postgres server.
type postgresProgram struct {
	dir      string
	bin      string
	listen   string
	settings map[string]string
	progress io.Writer

	// addr is chosen at the first start, once a server left behind has freed its port.
	addr netip.AddrPort
}

func (p *postgresProgram) Command(ctx context.Context, marker string) (*exec.Cmd, error) {
	if err := p.chooseAddr(); err != nil {
		return nil, err
	}
	fmt.Fprintf(p.progress, "Starting Postgres on %s\n", p.addr)
	if err := atomicdir.Ensure(p.data(""), func(draft string) error { return p.initialize(ctx, draft) }); err != nil {
		return nil, fmt.Errorf("make its data folder: %w", err)
	}
	if err := pgdist.ClearCrash(p.data("")); err != nil {
		return nil, err
	}

	var args []string
	for _, name := range slices.Sorted(maps.Keys(p.settings)) {
		args = append(args, "-c", name+"="+p.settings[name])
	}
	args = append(args, "-h", p.addr.Addr().String(), "-p", strconv.Itoa(int(p.addr.Port())), "-c", marker)
	return pgdist.Command(context.WithoutCancel(ctx), filepath.Join(p.bin, "postgres"), p.data(""), args...)
}

// Ready checks the marker because another server may have taken the port while ours was starting.
func (p *postgresProgram) Ready(ctx context.Context, marker string) error {
	// The URL overrides the variables, meant for other servers, that would keep us out.
	conn, err := pgconn.Connect(ctx, p.url("postgres")+"&options=&target_session_attrs=any")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	name, value, _ := strings.Cut(marker, "=")
	result := conn.ExecParams(ctx, "SELECT current_setting($1, true)", [][]byte{[]byte(name)}, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	if string(result.Rows[0][0]) != value {
		return fmt.Errorf("another Postgres answers on %s", p.addr)
	}
	return nil
}

func (p *postgresProgram) chooseAddr() error {
	portFile := filepath.Join(p.dir, "port")
	if !p.addr.IsValid() {
		var err error
		if p.addr, err = loopback.Resolve(p.listen, uint16(readNumber(portFile))); err != nil {
			return err
		}
	}
	if err := loopback.CheckFree(p.addr); err != nil {
		return err
	}
	return os.WriteFile(portFile, fmt.Appendln(nil, p.addr.Port()), 0o600)
}

func (p *postgresProgram) initialize(ctx context.Context, data string) error {
	// Text sorts by code point on every machine, while upper() and its kin still know Unicode.
	ctype := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		ctype = "en_US.UTF-8"
	}
	args := []string{"--username=postgres", "--auth=reject", "--encoding=UTF8", "--locale=C", "--lc-ctype=" + ctype}
	if p.settings["fsync"] == "off" {
		args = append(args, "--no-sync")
	}
	initdb, err := pgdist.Command(ctx, filepath.Join(p.bin, "initdb"), data, args...)
	if err != nil {
		return err
	}
	if err := child.Run(ctx, initdb); err != nil {
		return err
	}
	// The folder may be another user's now, so follow no link out of it.
	folder, err := os.OpenRoot(data)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.WriteFile("pg_hba.conf", []byte(postgresAccess), 0o600)
}

func (p *postgresProgram) data(name string) string { return filepath.Join(p.dir, "data", name) }

func (p *postgresProgram) url(database string) string {
	u := url.URL{Scheme: "postgres", User: url.User("postgres"), Host: p.addr.String(), Path: "/" + database, RawQuery: "sslmode=disable"}
	return u.String()
}

// readNumber returns the number that a file holds, or 0.
func readNumber(path string) int {
	text, _ := os.ReadFile(path)
	number, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return number
}
