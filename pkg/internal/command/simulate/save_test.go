package simulate

import (
	"errors"
	"io"
	"os"
	"testing"
)

func TestSaveWritesAllOrNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(path, text string, failure error) error {
		return save(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
	}
	if err := write("old.csv", "whole", nil); err != nil {
		t.Fatal(err)
	}
	full := errors.New("the disk is full")
	for _, path := range []string{"old.csv", "new.csv"} {
		if err := write(path, "half", full); !errors.Is(err, full) {
			t.Errorf("error = %v, want %v", err, full)
		}
	}
	if text, err := os.ReadFile("old.csv"); err != nil || string(text) != "whole" {
		t.Errorf("old.csv has %q with error %v, want it as it was", text, err)
	}
	if files, err := os.ReadDir("."); err != nil || len(files) != 1 {
		t.Errorf("the folder has %v, want only old.csv", files)
	}
}
