package config

import "io"

// Inspect is Load for a configuration that may be Kueue's. It resolves what it can, and lists what the
// manager would refuse. Its error is for a file that cannot be read at all.
// The gates are those among the manager's flags.
func Inspect(file io.Reader, namespace string, gates map[string]bool) (settings Settings, refused Refusals, err error) {
	document, err := parseDocument(file)
	if err != nil {
		return Settings{}, nil, err
	}
	settings, refused = inspect(document, Source{Namespace: namespace, Gates: gates})
	return settings, refused, nil
}

func inspect(document []byte, source Source) (Settings, Refusals) {
	var r resolver
	r.decode(document)
	settings := r.resolve(source)
	return settings, r.refusals
}
