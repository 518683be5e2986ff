package cli

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

func viewPromoteCommand() *cobra.Command {
	return reporting("promote NAME VERSION", "Switch readers to another version, or back", "datasponge view promote sales 2",
		func(ctx context.Context, args []string) (api.PromotedView, error) {
			version, err := parseVersion(args[1])
			if err != nil {
				return api.PromotedView{}, err
			}
			return call[api.PromotedView](ctx, http.MethodPost, viewPath(args[0], "/promote", version), nil)
		}, showPromoted)
}

// parseVersion takes 2 or v2.
func parseVersion(text string) (uint, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(text, "v"), 10, 31)
	if err != nil || number == 0 {
		return 0, usage("%q is no version; give its number, as `datasponge view list` shows it", text)
	}
	return uint(number), nil
}

func showPromoted(view api.PromotedView) {
	if view.Previous == view.Version {
		say("Version %d of views.%s is promoted already.", view.Version, view.Name)
	} else {
		say("views.%s now shows version %d. To go back, run `datasponge view promote %[1]s %[3]d`.", view.Name, view.Version, view.Previous)
	}
	showNotes(api.Status{Views: []views.Status{view.Status}})
}
