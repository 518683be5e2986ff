// Package mysqldist runs a throwaway MariaDB or MySQL server, with that build's own programs.
package mysqldist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/deploy/internal/atomicdir"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
)

// The server logs as log capture needs, and trades durability for speed.
var defaults = []string{
	"--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
	"--character-set-server=utf8mb4", "--max-allowed-packet=128M", "--skip-name-resolve", "--max-connections=500",
	"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0", "--loose-mysqlx=OFF",
}

// A Program is the child.Program of one server. Its root user needs no password.
type Program struct {
	Addr    netip.AddrPort
	MariaDB bool

	dir, server, client, installer string
	options                        []string
}

// New finds the programs in bin, or else an installed MariaDB. The options override ours.
func New(dir, bin string, options []string) (*Program, error) {
	p := &Program{dir: dir, options: options}
	if p.server = find(bin, "mariadbd"); p.server != "" {
		p.MariaDB, p.client, p.installer = true, find(bin, "mariadb"), find(bin, "mariadb-install-db")
	} else if bin != "" {
		p.server, p.client, p.installer = find(bin, "mysqld"), find(bin, "mysql"), find(bin, "mysqld")
	}
	if p.server == "" || p.client == "" || p.installer == "" {
		if bin != "" {
			return nil, fmt.Errorf("%s holds neither mysqld and mysql, nor mariadbd, mariadb and mariadb-install-db; name a folder that does", bin)
		}
		return nil, errors.New("MariaDB was not found; run `make deps`")
	}
	var err error
	p.Addr, err = loopback.Resolve("", 0)
	return p, err
}

func find(bin, name string) string {
	candidates := []string{filepath.Join(bin, name)}
	if bin == "" {
		// Debian keeps the server off an ordinary user's PATH.
		candidates = append(candidates, "/usr/sbin/"+name)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func (p *Program) arguments(data string, more ...string) []string {
	args := []string{"--no-defaults", "--datadir=" + data, "--tmpdir=" + p.dir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	return append(args, more...)
}

func (p *Program) Command(ctx context.Context, marker string) (*exec.Cmd, error) {
	data := filepath.Join(p.dir, "data")
	if err := atomicdir.Ensure(data, func(draft string) error { return p.initialize(ctx, draft) }); err != nil {
		return nil, fmt.Errorf("make its data folder: %w", err)
	}
	// The socket's path is relative, as an absolute one may be too long.
	place := []string{"--bind-address=" + p.Addr.Addr().String(), fmt.Sprint("--port=", p.Addr.Port()), "--socket=socket", "--report-host", marker}
	return exec.Command(p.server, p.arguments(data, slices.Concat(defaults, p.options, place)...)...), nil
}

func (p *Program) initialize(ctx context.Context, data string) error {
	if p.MariaDB {
		args := p.arguments(data, "--auth-root-authentication-method=normal", "--skip-name-resolve", "--skip-test-db")
		return child.Run(ctx, exec.CommandContext(ctx, p.installer, args...))
	}
	script := filepath.Join(p.dir, "root.sql")
	if err := os.WriteFile(script, []byte("CREATE USER root@'127.0.0.1';\nGRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n"), 0o600); err != nil {
		return err
	}
	return child.Run(ctx, exec.CommandContext(ctx, p.installer, p.arguments(data, "--initialize-insecure", "--init-file="+script)...))
}

// Ready checks the marker because another server may have taken the port while ours was starting.
func (p *Program) Ready(ctx context.Context, marker string) error {
	answer, err := p.Run(ctx, "mysql", "SELECT @@report_host")
	if err == nil && strings.TrimSpace(answer) != marker {
		return fmt.Errorf("another server answers on %s", p.Addr)
	}
	return err
}

// Run gives a script to the command-line client, as root, and returns the rows that it printed.
func (p *Program) Run(ctx context.Context, database, script string) (string, error) {
	cmd := exec.CommandContext(ctx, p.client, "--no-defaults", "--protocol=tcp", "--host="+p.Addr.Addr().String(), fmt.Sprint("--port=", p.Addr.Port()),
		"--user=root", "--skip-column-names", "--default-character-set=utf8mb4", "--max-allowed-packet=128M", "--database="+database)
	// MYSQL_PWD and its kin are meant for the user's other servers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "MYSQL_") })
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &complaint
	output, err := cmd.Output()
	if err != nil {
		// The client may repeat a long statement before it says what is wrong.
		said := bytes.TrimSpace(complaint.Bytes())
		return "", fmt.Errorf("%w: %s", err, said[max(0, len(said)-1000):])
	}
	return string(output), nil
}
