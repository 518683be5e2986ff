// Package build says which build is running.
package build

import "runtime/debug"

// Version returns the module's version as the Go toolchain stamped it.
func Version() string {
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
