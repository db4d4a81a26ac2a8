package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
)

// Colour is a terminal's code for one.
type Colour int

// The colours.
const (
	Red Colour = 31 + iota
	Green
	Yellow
)

// Page is a report's text. Its tables are aligned, and its colours added, when it is printed.
type Page struct {
	text    strings.Builder
	colours []string
}

// Line adds a line. No control character in a name or a message reaches the terminal.
func (p *Page) Line(format string, args ...any) { p.Row(fmt.Sprintf(format, args...)) }

// Row adds a row of cells, which line up with those of the rows next to it.
func (p *Page) Row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(escape(oneLine.Replace(cell), disturbsPage))
	}
	p.text.WriteByte('\n')
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ", "\f", " ", "\v", " ")

// Paint gives the text a colour wherever it stands on the page.
func (p *Page) Paint(text string, c Colour) {
	p.colours = append(p.colours, text, fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text))
}

// String returns the page without colour.
func (p *Page) String() string {
	var aligned, trimmed strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, p.text.String())
	_ = table.Flush() // a Builder takes anything
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// Print writes the page, in colour if that is to a terminal.
func (p *Page) Print(out io.Writer) error {
	text := p.String()
	if IsTerminal(out) && os.Getenv("NO_COLOR") == "" {
		text = strings.NewReplacer(p.colours...).Replace(text)
	}
	_, err := io.WriteString(Raw(out), text)
	return err
}

// IsTerminal reports whether out shows colours and can be redrawn.
func IsTerminal(out io.Writer) bool {
	file, ok := Raw(out).(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
