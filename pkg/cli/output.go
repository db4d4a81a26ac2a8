package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/command/display"
)

// paged is what a command found out, which has a form for people and one for programs.
type paged interface{ Page() *display.Page }

// format is the flag -o of a command that reports. Empty is for people.
type format string

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "string" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("write json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) print(out io.Writer, r paged) error {
	switch *f {
	case "":
		return r.Page().Print(out)
	case "yaml":
		text, err := display.YAML(r)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
