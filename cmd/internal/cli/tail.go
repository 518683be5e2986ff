package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
)

func tailCommand() *cobra.Command {
	var fromStart, once bool
	c := command("tail SOURCE.TABLE", "Print a table's changes as JSON lines", "datasponge tail shop.orders --from-start --once",
		func(ctx context.Context, args []string) error {
			if !strings.Contains(args[0], ".") {
				return usage("name the table with its source, as SOURCE.TABLE")
			}
			query := url.Values{"table": args, "from_start": {strconv.FormatBool(fromStart)}, "once": {strconv.FormatBool(once)}}
			stream, err := client.FromEnvironment().Open(ctx, http.MethodGet, "/changes?"+query.Encode(), nil)
			if err != nil {
				return err
			}
			defer stream.Close()
			if err = copyChanges(bufio.NewReaderSize(stream, 64<<10)); ctx.Err() != nil && !once {
				return nil
			}
			return err
		})
	c.Flags().BoolVar(&fromStart, "from-start", false, "start at the oldest record, not at the present end")
	c.Flags().BoolVar(&once, "once", false, "stop at the present end")
	c.Flags().Bool("json", true, "print JSON, as it does anyway")
	return c
}

func copyChanges(stream *bufio.Reader) error {
	out := bufio.NewWriter(os.Stdout)
	defer func() { _ = out.Flush() }()
	for {
		line, err := stream.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return out.Flush()
		case err != nil:
			return fmt.Errorf("the server's stream broke off: %w; check that it runs, and try again", err)
		case bytes.HasPrefix(line, []byte(api.TailFailure)):
			var problem struct{ Error string }
			err := json.Unmarshal(line, &problem)
			return errors.Join(errors.New(problem.Error), err)
		}
		if _, err = out.Write(line); err == nil && stream.Buffered() == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
}
