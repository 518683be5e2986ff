package deploytest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
	"github.com/data-sponge/datasponge/deploy/internal/scratch"
)

const s3Bucket, s3Region = "test", "us-east-1"

// An S3Folder is a place on an S3 server.
type S3Folder struct {
	// URL is as gocloud.dev spells it, and Env has the NAME=value pairs that let a program in.
	URL string
	Env []string
}

// S3 returns a new, empty folder on the shared SeaweedFS, which is the program weed.
// Without that, it skips the test, except in CI.
func S3(t testing.TB, weed string) S3Folder {
	t.Helper()
	if _, err := os.Stat(weed); err != nil && os.Getenv("CI") == "" {
		t.Skip("SeaweedFS is not installed; install micromamba, and run `make test`")
	}
	shared, _ := s3Servers.LoadOrStore(weed, sync.OnceValues(func() (*child.Server, error) { return newS3Server(weed) }))
	program := running(t, shared.(func() (*child.Server, error))).Program.(*seaweed)
	return S3Folder{
		URL: fmt.Sprintf("s3://%s/lake%d?endpoint=http://%s&use_path_style=true&region=%s", s3Bucket, databases.Add(1), program.addr, s3Region),
		Env: program.env(),
	}
}

var s3Servers sync.Map

type seaweed struct {
	weed, dir, key string
	addr           netip.AddrPort
}

func newS3Server(weed string) (*child.Server, error) {
	dir, err := scratch.Dir("s3")
	if err != nil {
		return nil, err
	}
	program := &seaweed{dir: dir, key: rand.Text()}
	if program.weed, err = filepath.Abs(weed); err == nil {
		program.addr, err = loopback.Resolve("", 0)
	}
	return &child.Server{Name: "SeaweedFS", Dir: dir, Program: program, Shutdown: []child.Step{{Signal: syscall.SIGKILL}}}, err
}

func (s *seaweed) env() []string {
	return []string{"AWS_ACCESS_KEY_ID=tester", "AWS_SECRET_ACCESS_KEY=" + s.key, "AWS_EC2_METADATA_DISABLED=true"}
}

func (s *seaweed) Command(_ context.Context, marker string) (*exec.Cmd, error) {
	args := []string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + s.dir, "-rack=" + marker, "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0",
		"-s3", fmt.Sprint("-s3.port=", s.addr.Port()), "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(s.dir, "filer"), "-s3.localSocket=" + filepath.Join(s.dir, "s3"),
	}
	for name := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		free, err := loopback.Resolve("", 0)
		if err != nil {
			return nil, err
		}
		args = append(args, fmt.Sprintf("-%s=%d", name, free.Port()))
	}
	server := exec.Command(s.weed, args...)
	server.Dir, server.Env = s.dir, append(os.Environ(), s.env()...)
	return server, nil
}

// Ready makes the bucket, and sees that it takes a file.
func (s *seaweed) Ready(ctx context.Context, _ string) error {
	client := s3.New(s3.Options{
		BaseEndpoint: new("http://" + s.addr.String()), UsePathStyle: true, Region: s3Region, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("tester", s.key, ""),
	})
	// This fails if an earlier try has made it.
	_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(s3Bucket)})
	_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(s3Bucket), Key: new("ready"), Body: strings.NewReader("ready")})
	return err
}
