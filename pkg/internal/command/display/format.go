package display

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// Format is the flag -o of a command that reports. Empty is for people.
type Format string

// AddFlag adds the flag to a command.
func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "string" }

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("write json or yaml")
	}
	*f = Format(value)
	return nil
}

// Print writes a report in the format: for people as the page that layOut makes of it, and for programs as it is.
func Print[R any](out io.Writer, f Format, report R, layOut func(R) *Page) error {
	switch f {
	case "":
		return layOut(report).Print(out)
	case "yaml":
		text, err := YAML(report)
		if err != nil {
			return err
		}
		_, err = out.Write(text)
		return err
	}

	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}
