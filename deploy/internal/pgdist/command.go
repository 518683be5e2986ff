package pgdist

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Command runs one of Postgres's programs on a data folder.
// The caller closes the command's ExtraFiles.
//
// Postgres refuses to run as root, so under root the program runs as the
// folder's owner. That user may have no way down to the folder, as under /root.
// We open it for them and name it by the descriptor, which needs no change to
// the permissions of anything above it.
func Command(ctx context.Context, program, data string, args ...string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	// PGPORT and its kin are meant for the user's other servers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	if os.Geteuid() != 0 {
		cmd.Env = append(cmd.Env, "PGDATA="+data)
		return cmd, nil
	}

	if runtime.GOOS != "linux" {
		return nil, errors.New("it refuses to run as root; run this as an ordinary user, without sudo")
	}
	owner, err := unprivilegedOwner(data)
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
	probe := exec.CommandContext(ctx, program, "--version")
	probe.Dir, probe.SysProcAttr = cmd.Dir, cmd.SysProcAttr
	if err := probe.Run(); err != nil {
		return nil, fmt.Errorf("it refuses to run as root, and user %d cannot run %s: %w; "+
			"install Postgres where every user can read it, or run this as an ordinary user", owner.Uid, program, errors.Join(ctx.Err(), err))
	}
	folder, err := os.Open(data)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{folder}
	cmd.Env = append(cmd.Env, "PGDATA=/proc/self/fd/3")
	return cmd, nil
}

// unprivilegedOwner returns the folder's owner, first giving away a folder that is root's.
func unprivilegedOwner(data string) (*syscall.Credential, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(data, &stat); err != nil {
		return nil, fmt.Errorf("stat %s: %w", data, err)
	}
	if stat.Uid != 0 {
		return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(account.Uid)
		gid, gidErr := strconv.Atoi(account.Gid)
		if err := errors.Join(uidErr, gidErr); err != nil {
			return nil, err
		}
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, chownAll(data, uid, gid)
	}
	return nil, errors.New("it refuses to run as root, and there is no user postgres or nobody; " +
		"run `useradd --system postgres`, or run this as an ordinary user")
}

// chownAll gives away the folder itself last, so that an interrupted call is made again.
func chownAll(data string, uid, gid int) error {
	err := filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == data {
			return err
		}
		return os.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Chown(data, uid, gid)
}
