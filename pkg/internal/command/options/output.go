package options

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/command/display"
)

// Paged is what a command found out, which has a form for people and one for programs.
type Paged interface{ Page() *display.Page }

// Format is the flag -o of a command that reports. Empty is for people.
type Format string

func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *Format) String() string { return string(*f) }

func (*Format) Type() string { return "string" }

func (f *Format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("write json or yaml")
	}
	*f = Format(value)
	return nil
}

func (f *Format) Print(out io.Writer, r Paged) error {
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
