package manager

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	cliflag "k8s.io/component-base/cli/flag"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"allot.dev/allot/pkg/internal/object/config"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// parseFlags returns flag.ErrHelp once it has printed the usage.
func parseFlags(args []string, history *config.History) (source config.Source, logging zap.Options, err error) {
	flags := flag.NewFlagSet("allot-manager", flag.ContinueOnError)
	flags.StringVar(&source.Path, "config", "",
		"The Configuration `file`. Without one, every setting is at its default.")
	flags.Var(cliflag.NewMapStringBool(&source.Gates), "feature-gates",
		"Kueue's feature gates, as `A=true,B=false`. Not together with featureGates in the file.")
	addHistoryFlags(flags, history)
	clientconfig.RegisterFlags(flags)
	logging.BindFlags(flags)

	if err := parse(flags, args); err != nil {
		return source, logging, err
	}
	if flags.NArg() > 0 {
		return source, logging, fmt.Errorf("unexpected argument %q; name the configuration with --config", flags.Arg(0))
	}

	// Outside a pod there is no such file, and the default applies.
	namespace, _ := os.ReadFile(podNamespaceFile)
	source.Namespace = strings.TrimSpace(string(namespace))
	return source, logging, checkHistoryFlags(history)
}

// parse returns flag.ErrHelp once it has printed the usage.
func parse(flags *flag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(os.Stdout)
		flags.Usage()
		return err
	} else if err != nil {
		return fmt.Errorf("%w; --help lists the flags", err)
	}
	return nil
}
