// Package console is a node's web pages.
//
// It is a client of the API and knows nothing else, so a visitor can see and do just what their token can.
// Pages are made here. The scripts in static only send forms, and put the parts that come back into the page.
package console

import (
	"net/http"
)

// policy lets a page load and call nothing but this server's own files and routes. Inline scripts and styles do not run.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	api   http.Handler
	rates rates
}

// Register adds the console's routes. api must check tokens.
func Register(routes *http.ServeMux, api http.Handler) {
	c := &console{api: api}
	handle := func(pattern string, handler http.HandlerFunc) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Referrer-Policy", "same-origin")
			w.Header().Set("Cache-Control", "no-store")
			handler(w, r)
		})
	}
	handle("GET /static/{file}", serveStatic)
	handle("POST /sign-in", c.signIn)
	handle("POST /sign-out", signOut)
	for pattern, handler := range map[string]func(*visit) error{
		"GET /{$}": c.overview,

		"GET /sources":                listSources,
		"GET /sources/{name}":         showSource,
		"POST /sources/{name}/{verb}": actOnSource,
		"GET /add/{kind}":             showOnboarding,
		"POST /add/database/check":    checkDatabase,
		"POST /add/database":          addDatabase,
		"POST /add/http/preview":      previewHTTP,
		"POST /add/http":              saveHTTP,
		"POST /add/file/preview":      withUpload(previewFile),
		"POST /add/file":              withUpload(importFile),

		"GET /lab":         showLab,
		"POST /lab/run":    runQuery,
		"POST /lab/keep":   keepAsView,
		"GET /lab/tables":  listTables,
		"GET /lab/columns": listColumns,
		"POST /highlight":  highlightText,

		"GET /views":                listViews,
		"GET /views/{name}":         showView,
		"GET /views/{name}/rows":    showRows,
		"GET /views/{name}/plan":    showPlan,
		"POST /views/{name}/diff":   compareVersions,
		"POST /views/{name}/{verb}": actOnView,

		"GET /catalog":           searchCatalog,
		"GET /catalog/entry":     showEntry,
		"POST /catalog/describe": describe,
		"GET /changes":           showChanges,
		"GET /changes/tail":      tail,
		"POST /changes/history":  showHistory,

		"GET /routes":                listRoutes,
		"POST /routes":               addRoute,
		"POST /route-tests":          testRules,
		"GET /routes/{name}":         showRoute,
		"POST /routes/{name}/{verb}": actOnRoute,

		"GET /screens":                listScreens,
		"GET /screens/{name}":         showScreen,
		"POST /screens/{name}/remove": removeScreen,

		"GET /definitions":  showDefinitions,
		"POST /definitions": planOrApply,

		"GET /tokens":                listTokens,
		"POST /tokens":               createToken,
		"POST /tokens/{name}/revoke": revokeToken,
	} {
		handle(pattern, c.signedIn(handler))
	}
}
