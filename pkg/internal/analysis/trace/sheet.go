package trace

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Sheet is a small table of another kind than a trace, read with the same regard for how spreadsheets save files.
type Sheet struct {
	Header []string
	// Rows leaves out those that are blank, comments or the header again. Each has a cell for every header.
	Rows []SheetRow

	numbers numbers
}

// SheetRow is a row, with the line on which it begins.
type SheetRow struct {
	Line  int
	Cells []string
}

// ErrNoHeader is the error of a sheet in which no line is the header.
var ErrNoHeader = errors.New("there is no header row")

// ReadSheet reads past any titles, up to the first line that is a header with one of the usual separators.
func ReadSheet(r io.Reader, isHeader func(cells []string) bool) (*Sheet, error) {
	source := newLines(r)
	for source.number < maxPreamble {
		line, err := source.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, ErrNoHeader
		case err != nil:
			return nil, err
		case strings.ContainsRune(line, 0):
			return nil, fmt.Errorf("line %d: this is not text; save the file as CSV UTF-8", source.number)
		}
		for _, separator := range ",;\t|" {
			if header := cleanCells(splitHeader(line, separator)); isHeader(header) {
				s := &Sheet{Header: header, numbers: numbers{separator: separator}}
				return s, s.readRows(source)
			}
		}
	}
	return nil, ErrNoHeader
}

func cleanCells(cells []string) []string {
	clean := make([]string, len(cells))
	for i, cell := range cells {
		clean[i] = unguard(strings.TrimSpace(cell))
	}
	return clean
}

func (s *Sheet) readRows(source *lines) error {
	parser := newParser(source, s.numbers.separator)
	for {
		source.beginRow()
		cells, err := parser.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: the row cannot be split into cells; look for a stray quote", source.rowStart)
		}

		cells = cleanCells(cells)
		if strings.Join(cells, "") == "" || strings.HasPrefix(cells[0], "#") || slices.Equal(cells, s.Header) {
			continue
		}
		if len(cells) > len(s.Header) && strings.Join(cells[len(s.Header):], "") != "" {
			return fmt.Errorf("line %d: the row has more cells than the header; put quotes around a cell that has a %q",
				source.rowStart, s.numbers.separator)
		}
		row := SheetRow{Line: source.rowStart, Cells: make([]string, len(s.Header))}
		copy(row.Cells, cells)
		s.Rows = append(s.Rows, row)
	}
}

// Number reads a cell with a decimal point or comma. The result holds only if Doubt returns nil at the end.
func (s *Sheet) Number(line int, text string) (float64, bool) {
	s.numbers.locate = func(err error) error { return fmt.Errorf("line %d: %w", line, err) }
	return s.numbers.float(text)
}

// Doubt returns the error about a number that can be read two ways, unless another has settled that.
func (s *Sheet) Doubt() error { return s.numbers.finish() }
