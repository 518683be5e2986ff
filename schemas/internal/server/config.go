package server

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

type configBody struct {
	Level level `json:"compatibilityLevel"`
}

func (s server) getConfig(r *http.Request) (any, error) {
	subject := subjectOf(r)
	return s.store.read(r.Context(), func(st *state) (any, error) {
		if subject != global && st.levels[subject] == "" && !flag(r, "defaultToGlobal") {
			return nil, refuse(codeNoSubjectLevel, "Subject '%s' does not have subject-level compatibility configured.", subject)
		}
		return configBody{st.level(subject)}, nil
	})
}

func (s server) setConfig(r *http.Request) (any, error) {
	subject := subjectOf(r)
	if err := checkSubject(subject); err != nil {
		return nil, err
	}
	var settings map[string]any
	if err := readBody(r, &settings); err != nil {
		return nil, err
	}
	for name, setting := range settings {
		if name != "compatibility" && hasContent(setting) {
			return nil, refuse(codeNotPermitted, "This registry has no setting '%s'; send only 'compatibility'.", name)
		}
	}
	name, _ := settings["compatibility"].(string)
	wanted := level(strings.ToUpper(name))
	if _, known := rules[wanted]; !known {
		return nil, refuse(codeInvalidLevel, "Invalid compatibility level; give one of %v.", slices.Sorted(maps.Keys(rules)))
	}
	return s.store.write(r.Context(), func(st *state) (*command, any, error) {
		answer := map[string]level{"compatibility": wanted}
		if st.levels[subject] == wanted {
			return nil, answer, nil
		}
		return &command{Op: opConfigure, Subject: subject, Level: wanted}, answer, nil
	})
}

// deleteConfig answers with the level that it removed.
func (s server) deleteConfig(r *http.Request) (any, error) {
	subject := subjectOf(r)
	return s.store.write(r.Context(), func(st *state) (*command, any, error) {
		if subject != global && st.levels[subject] == "" {
			return nil, nil, refuse(codeSubjectNotFound, "Subject '%s' has no config.", subject)
		}
		return &command{Op: opConfigure, Subject: subject}, configBody{st.level(subject)}, nil
	})
}

func getMode(r *http.Request) (any, error) {
	if subject := subjectOf(r); subject != global && !flag(r, "defaultToGlobal") {
		return nil, refuse(codeNoSubjectMode, "Subject '%s' does not have subject-level mode configured.", subject)
	}
	return map[string]string{"mode": "READWRITE"}, nil
}

func changeMode(*http.Request) (any, error) {
	return nil, refuse(codeNotPermitted, "This registry's mode is always READWRITE.")
}
