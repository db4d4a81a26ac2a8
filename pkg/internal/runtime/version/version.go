// Package version says which build of Allot is running.
package version

import "runtime/debug"

// release is set by the linker's -X flag when a release is built without git.
var release string

// String returns the release's tag, or else the version that Go derived from
// the commit, or else "(devel)".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
