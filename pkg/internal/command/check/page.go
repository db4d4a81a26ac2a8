package check

import (
	"fmt"

	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// page gives each finding a line in the form of a compiler's, which editors can follow.
func page(r *lint.Report) *display.Page {
	p := &display.Page{}
	p.Paint("error:", display.Red)
	p.Paint("warning:", display.Yellow)
	for _, f := range r.Findings {
		place := ""
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d: ", f.File, f.Line)
		} else if f.File != "" {
			place = f.File + ": "
		}
		p.Line("%s%s: %s: %s [%s]", place, f.Severity, f.Object, f.Message, f.Rule)
	}

	for _, note := range r.Notes {
		p.Line("note: %s", note)
	}
	if len(r.Findings) == 0 {
		p.Line("No findings.")
	} else {
		p.Line("%s, %s.", spelling.Count(r.Errors(), "error"), spelling.Count(len(r.Findings)-r.Errors(), "warning"))
	}
	return p
}
