package simulator_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"allot.dev/allot/pkg/internal/analysis/simulator"
)

func TestSaveWritesAllOrNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	save := func(path, text string, failure error) error {
		return simulator.Save(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
	}
	if err := save("old.csv", "whole", nil); err != nil {
		t.Fatal(err)
	}
	full := errors.New("the disk is full")
	for _, path := range []string{"old.csv", "new.csv"} {
		if err := save(path, "half", full); !errors.Is(err, full) {
			t.Errorf("error = %v, want %v", err, full)
		}
	}
	expect(t, string(must(os.ReadFile("old.csv"))(t)), "whole")
	if files := must(os.ReadDir("."))(t); len(files) != 1 {
		t.Errorf("the folder has %v, want only old.csv", files)
	}
}
