package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Options say how to understand a file's columns.
type Options struct {
	// Columns gives the header under which a field or resource is found. An empty header leaves the field out.
	Columns map[string]string
	// Units gives the unit of a field's or resource's bare numbers.
	Units map[string]string
	// Resources are recognised as headers, beside cpu, memory and names such as nvidia.com/gpu.
	Resources []corev1.ResourceName
}

// table is a file of any format, as rows of text.
type table struct {
	columns []column
	// byHeader has them by their folded headers.
	byHeader map[string][]column
	// defaults is the format's own Options.Columns.
	defaults map[string]string
	// next returns the next job's row, which is valid until the next call, or io.EOF.
	next func() ([]string, error)
	// separator is the one between cells, which hints at the decimal mark.
	separator rune
	// submitUnit is set if the format has times as numbers of that.
	submitUnit time.Duration
	// totals is true if amounts are for a whole job, and not for each pod.
	totals bool
	// omitted counts the rows that are not jobs to run, by the reason.
	omitted map[string]int
}

func newTable(header []string, separator rune) *table {
	t := &table{byHeader: map[string][]column{}, separator: separator, omitted: map[string]int{}}
	for i, name := range header {
		t.add(column{index: i, number: i + 1, header: strings.TrimSpace(name)})
	}
	return t
}

// Read reads a trace, whose format it tells from the content. file is the name to use in errors.
func Read(file string, r io.Reader, options Options) (*Trace, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	u, err := options.units()
	if err != nil {
		return nil, err
	}
	trace, err := read(r, options, u)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	trace.File = file
	return trace, nil
}

func read(r io.Reader, options Options, u units) (*Trace, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, errTooLarge
		}
	}
	source := newLines(r)
	t, err := findTable(source, options)
	if err != nil {
		return nil, err
	}

	trace := &Trace{}
	if err := trace.bind(t, options); err != nil {
		return nil, fmt.Errorf("line %d: %w", source.rowStart, err)
	}
	if err := trace.checkUnits(u); err != nil {
		return nil, err
	}
	if err := trace.readJobs(t, source, u); err != nil {
		return nil, err
	}

	for _, reason := range slices.Sorted(maps.Keys(t.omitted)) {
		trace.Notes = append(trace.Notes, fmt.Sprintf("rows left out because %s: %d", reason, t.omitted[reason]))
	}
	if len(trace.Jobs) == 0 {
		message := append([]string{"there are no jobs in the file; it needs a row for each"}, trace.Notes...)
		return nil, errors.New(strings.Join(message, "; "))
	}
	return trace, nil
}

func newParser(r io.Reader, separator rune) *csv.Reader {
	parser := csv.NewReader(r)
	parser.Comma = separator
	parser.FieldsPerRecord = -1
	parser.ReuseRecord = true
	parser.TrimLeadingSpace = separator != '\t'
	return parser
}

// rows returns a reader of the rows under a header. It passes over those that are blank, comments or the header again.
func (t *table) rows(source *lines, header []string, quoted bool) func() ([]string, error) {
	var parser *csv.Reader
	split := func() ([]string, error) {
		if parser == nil {
			parser = newParser(source, t.separator)
		}
		source.beginRow()
		row, err := parser.Read()
		if _, malformed := errors.AsType[*csv.ParseError](err); malformed {
			return nil, t.at(len(row)).errorAt(source.rowStart,
				errors.New(`a quote is out of place or not closed; `+
					`put the whole cell in quotes, and write "" for a quote within it`))
		}
		return row, err
	}

	if t.separator == '|' && !quoted && isSacct(t) { // which quotes nothing, unless a spreadsheet has saved it
		split = func() ([]string, error) {
			line, err := source.next()
			return strings.Split(line, "|"), err
		}
	}
	return func() ([]string, error) {
		for {
			row, err := split()
			if err != nil {
				return nil, err
			}
			filled := trim(row)
			switch {
			case filled == 0, filled == 1 && isRemark(row[0]), repeats(row, t.columns[:len(header)]):
			case filled > len(header):
				return nil, column{}.errorAt(source.rowStart, fmt.Errorf(
					"the row has %d cells and the header %d; quote or remove the %q within a cell",
					filled, len(header), t.separator))
			default:
				return row[:min(len(row), len(header))], nil
			}
		}
	}
}

// isRemark also takes the end of a block of Markdown, whose start has passed for a title.
func isRemark(cell string) bool { return strings.HasPrefix(cell, "#") || cell == "```" }

// trim takes the spaces off each cell, and returns the number of cells up to the last that is not empty.
func trim(row []string) (filled int) {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
		if row[i] != "" {
			filled = i + 1
		}
	}
	return filled
}

// repeats reports whether a row is the header, as where files were joined.
func repeats(row []string, header []column) bool {
	return slices.EqualFunc(row, header, func(cell string, c column) bool {
		return strings.TrimPrefix(cell, "\ufeff") == c.header
	})
}

func (t *table) at(index int) column {
	if index < len(t.columns) {
		return t.columns[index]
	}
	return column{}
}
