package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errTooLarge = fmt.Errorf("the file is larger than %d GiB, the most that a trace may be; split it by time",
	MaxBytes>>30)

// lines yields a file's lines as UTF-8, whatever ends them, and keeps it within the limits.
type lines struct {
	scanner *bufio.Scanner
	// number is that of the last line read, and rowStart that of the first line of the current row.
	number, rowStart int
	rowSize          int
	size             int64
	// unread is what Read has yet to hand over of the last line.
	unread, buffer []byte
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	scanner.Buffer(make([]byte, 64<<10), MaxRow+len("\r\n"))
	scanner.Split(splitLine)
	return &lines{scanner: scanner}
}

// splitLine is bufio.ScanLines, but a lone CR ends a line too, as in a Mac spreadsheet's CSV.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// beginRow says that the next line starts a row. A quoted cell can make a row of many lines.
func (l *lines) beginRow() { l.rowStart, l.rowSize = l.number+1, 0 }

// next returns a line that starts a row, or io.EOF.
func (l *lines) next() (string, error) {
	l.beginRow()
	line, err := l.scan()
	return string(line), err
}

func (l *lines) scan() ([]byte, error) {
	more := l.scanner.Scan()
	line, err := l.scanner.Bytes(), l.scanner.Err()
	l.number++
	l.rowSize += len(line) + 1
	l.size += int64(len(line)) + 1
	switch {
	case l.rowSize > MaxRow || errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: the row is longer than %d MiB, the most that one may be; "+
			"look for a quote that is not closed, or missing line ends",
			l.rowStart, MaxRow>>20)
	case l.size > MaxBytes:
		return nil, errTooLarge
	case err != nil:
		return nil, err
	case !more:
		return nil, io.EOF
	}
	return line, nil
}

// Read hands a CSV parser one line at a time, so that it never reads past the row that it returns.
func (l *lines) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		first := l.rowStart > l.number
		line, err := l.scan()
		if err != nil {
			return 0, err
		}
		if first && len(line) == 0 {
			l.beginRow()
			continue
		}
		l.buffer = append(append(l.buffer[:0], line...), '\n')
		l.unread = l.buffer
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}
