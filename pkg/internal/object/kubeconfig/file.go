package kubeconfig

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is where the kubeconfigs that are given by their path must be.
const Folder = "/etc/multikueue/kubeconfigs"

// ReadFile reads a kubeconfig that is below a folder, even once links have been followed. Otherwise anyone who may
// create a MultiKueueCluster could have the manager use any kubeconfig on its machine.
func ReadFile(folder, path string) ([]byte, *Refusal) {
	outside := Refuse(Unreadable, "the kubeconfig's path must be absolute, and lead to a file below %s", folder)
	relative, err := filepath.Rel(folder, path)
	if err != nil || !filepath.IsLocal(relative) {
		return nil, outside
	}
	missing := Refuse(Unreadable, "the manager has no file %s; mount it with the chart's extraVolumes", path)

	// A Root follows only relative links, such as those of a mounted Secret, so any others are resolved first.
	realFolder, errFolder := filepath.EvalSymlinks(folder)
	realPath, errPath := filepath.EvalSymlinks(path)
	if errors.Join(errFolder, errPath) != nil {
		return nil, missing
	}
	relative, err = filepath.Rel(realFolder, realPath)
	if err != nil || !filepath.IsLocal(relative) {
		return nil, outside
	}

	text, err := readRegular(realFolder, relative)
	if err != nil {
		return nil, Refuse(Unreadable, "the manager cannot read %s: %v", path, err)
	}
	return text, nil
}

func readRegular(folder, name string) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Opening a pipe would wait for a writer.
	info, err := fs.Stat(root.FS(), name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}

	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}
