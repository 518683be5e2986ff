package console

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/apply"
)

func showDefinitions(v *visit) error {
	export, err := get[struct{ YAML string }](v, "/export")
	if err != nil {
		return err
	}
	return v.page("definitions", "Definitions", export.YAML)
}

type shownPlan struct {
	apply.Plan
	// Seal stands for the file and the plan that the visitor has seen.
	Seal string
	// Outdated is true where the visitor agreed to another plan than this.
	Outdated, Applied bool
	// Failure is why the first step that is not done failed.
	Failure string
}

// Alterations counts the steps that do more than add something.
func (p shownPlan) Alterations() (steps int) {
	for _, step := range p.Steps {
		if step.Action != "create" {
			steps++
		}
	}
	return steps
}

// planOrApply applies a file only if it, and the plan that it gives now, are those that the visitor has agreed to.
func planOrApply(v *visit) error {
	request := api.Application{YAML: v.text("yaml"), Prune: v.field("prune") != "", Variables: map[string]string{}, DryRun: true}
	for _, line := range v.list("variables", "\n") {
		name, value, isPair := strings.Cut(line, "=")
		if !isPair {
			return refuse("a line of the variables has no =; write each as NAME=value")
		}
		request.Variables[name] = value
	}
	shown, err := v.apply(request)
	if err != nil {
		return err
	}
	sealed, _ := json.Marshal([]any{request, shown.Steps}) // plain data always encodes
	shown.Seal = fmt.Sprintf("%x", sha256.Sum256(sealed))
	if agreed := v.field("seal"); agreed != shown.Seal {
		shown.Outdated = agreed != ""
		return v.part("definitions", "plan", shown)
	}
	request.DryRun = false
	if shown, err = v.apply(request); err != nil {
		return err
	}
	shown.Applied = len(shown.Errors) == 0
	return v.part("definitions", "plan", shown)
}

func (v *visit) apply(request api.Application) (shown shownPlan, _ error) {
	stream, err := v.api.Open(v.r.Context(), http.MethodPost, "/apply", request)
	if err != nil {
		return shown, err
	}
	defer stream.Close()
	for decoder, done := json.NewDecoder(stream), 0; ; {
		var progress api.Progress
		switch err := decoder.Decode(&progress); {
		case errors.Is(err, io.EOF):
			return shown, nil
		case err != nil:
			return shown, err
		case progress.Plan != nil:
			shown.Plan = *progress.Plan
		case progress.Error != "" && shown.Steps == nil:
			return shown, errors.New(progress.Error)
		case progress.Error != "":
			shown.Failure = progress.Error
		case done < len(shown.Steps):
			shown.Steps[done].Done, shown.Warnings = true, append(shown.Warnings, progress.Warnings...)
			done++
		}
	}
}
