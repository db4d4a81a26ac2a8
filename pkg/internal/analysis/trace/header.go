package trace

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// findTable reads past titles and comments, up to the header or, in a format that has none, the first row.
func findTable(source *lines, options Options) (*table, error) {
	var likeliest *table
	var likeliestLine int
	for source.number < maxPreamble {
		line, err := source.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, noHeader(likeliest, likeliestLine, options)
		case err != nil:
			return nil, err
		case strings.ContainsRune(line, 0):
			return nil, fmt.Errorf("line %d: this is not text; "+
				"unpack the file if it is compressed, or save it as CSV UTF-8", source.number)
		case isSWF(line) && !likeliest.isHeaderOf(line):
			return swfTable(source, line), nil
		}
		for _, separator := range ",;\t|" {
			header := splitHeader(line, separator)
			if len(header) > MaxColumns {
				return nil, fmt.Errorf("line %d: there are more than %d columns, "+
					"the most that a trace may have; remove some", source.number, MaxColumns)
			}
			t := newTable(header, separator)
			t.next = t.rows(source, header, strings.Contains(line, `"`))
			if isSacct(t) {
				return t, t.fromSacct(source)
			}
			if len(t.missing(options)) == 0 {
				return t, nil
			}
			if t.likelierThan(likeliest, options) {
				likeliest, likeliestLine = t, source.number
			}
		}
	}
	return nil, noHeader(likeliest, likeliestLine, options)
}

func splitHeader(line string, separator rune) []string {
	if !strings.ContainsRune(line, separator) {
		return nil
	}
	parser := newParser(strings.NewReader(line), separator)
	parser.LazyQuotes = true
	header, _ := parser.Read() // what cannot be split is a title
	return header
}

// likelierThan reports whether t is a better guess than other at the header that the user meant.
func (t *table) likelierThan(other *table, options Options) bool {
	if other == nil {
		return len(t.headers()) > 1 && t.words() > 0
	}
	if ours, theirs := len(t.missing(options)), len(other.missing(options)); ours != theirs {
		return ours < theirs
	}
	if ours, theirs := t.words(), other.words(); ours != theirs {
		return ours > theirs
	}
	return len(t.headers()) > len(other.headers())
}

// words counts the headers that start with a letter. A row of data has fewer, even if it has more cells filled.
func (t *table) words() (count int) {
	for _, c := range t.columns {
		if first, _ := utf8.DecodeRuneInString(c.header); unicode.IsLetter(first) {
			count++
		}
	}
	return count
}

// isHeaderOf reports whether a line of numbers is a row under this would-be header, and not one of SWF.
func (t *table) isHeaderOf(line string) bool {
	return t != nil && len(strings.Fields(line)) != len(swfHeader) &&
		len(splitHeader(line, t.separator)) == len(t.columns)
}

func noHeader(likeliest *table, line int, options Options) error {
	if likeliest == nil {
		return errors.New("there is no header row; " +
			"a trace is CSV with the columns submit and duration, SWF, or the output of sacct --parsable2")
	}
	return fmt.Errorf("line %d: %w", line, likeliest.lacks(likeliest.missing(options)[0], options))
}
