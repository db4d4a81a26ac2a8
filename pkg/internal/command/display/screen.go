package display

import (
	"fmt"
	"io"
)

// Screen prints a report again and again, as a watch does. A terminal shows only the latest.
type Screen struct {
	Out    io.Writer
	Format Format
	used   bool
}

// Next makes room for another report.
func (s *Screen) Next() {
	switch {
	case s.Format == "" && IsTerminal(s.Out):
		Clear(s.Out)
	case s.used:
		fmt.Fprint(s.Out, map[Format]string{"": "\n", "yaml": "---\n"}[s.Format])
	}
	s.used = true
}
