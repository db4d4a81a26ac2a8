package simulate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// checkOutputs finds out, before the work is done, whether files can be saved without harm to the inputs or each other.
func (in *inputs) checkOutputs(paths ...string) error {
	taken := in.paths()
	for _, path := range paths {
		if err := checkOutput(path, taken); path != "" && err != nil {
			return err
		}
		taken = append(taken, path)
	}
	return nil
}

func checkOutput(path string, others []string) error {
	existing, err := os.Stat(path)
	if path == "-" || err == nil && existing.IsDir() {
		return fmt.Errorf("cannot write %s: it is not a file; name one", path)
	}
	for _, other := range others {
		info, _ := os.Stat(other)
		sameFile := err == nil && info != nil && os.SameFile(existing, info)
		if sameFile || filepath.Clean(other) == filepath.Clean(path) {
			return fmt.Errorf("cannot write %s: this command also uses it for something else; "+
				"choose another name", path)
		}
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s; create it", path, filepath.Dir(path))
	}
	return nil
}

// save writes a file whole, or leaves it as it was. Without a path it does nothing.
func save(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	err := replaceFile(path, write)
	if cause, ok := errors.AsType[*fs.PathError](err); ok { // which would name the temporary file
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replaceFile(path string, write func(io.Writer) error) error {
	existing, _ := os.Stat(path)
	if existing != nil && !existing.Mode().IsRegular() { // a pipe or a terminal is not to be replaced
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		writeErr := write(stream)
		return cmp.Or(writeErr, stream.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}

	name := filepath.Join(filepath.Dir(path), ".allot-"+rand.Text())
	temporary, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	if existing != nil {
		err = temporary.Chmod(existing.Mode())
	}

	writeErr := write(temporary)
	syncErr := temporary.Sync()
	closeErr := temporary.Close()
	if err := cmp.Or(err, writeErr, syncErr, closeErr); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
