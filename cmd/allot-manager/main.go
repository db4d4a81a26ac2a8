// Command allot-manager runs Allot's controllers and webhooks.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"allot.dev/allot/pkg/manager"
)

func main() {
	if err := manager.Run(signals.SetupSignalHandler(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "allot-manager:", err)
		os.Exit(1)
	}
}
