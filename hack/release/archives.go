package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"text/template"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

//go:embed krew.yaml.tmpl
var krewManifest string

type download struct {
	v1.Platform
	URI, SHA256, Program string
}

// writeArchives writes one archive for each platform, their checksums and the krew manifest.
func (r release) writeArchives(ctx context.Context, url string) error {
	if url != "" {
		url = strings.TrimSuffix(url, "/") + "/"
	}
	var downloads []download
	var checksums, manifest bytes.Buffer
	for _, platform := range r.platforms {
		archive, err := r.archive(ctx, platform)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("allot_%s_%s_%s.tar.gz", r.version, platform.OS, platform.Architecture)
		if err := r.write(name, archive); err != nil {
			return err
		}
		sum := fmt.Sprintf("%x", sha256.Sum256(archive))
		fmt.Fprintf(&checksums, "%s  %s\n", sum, name)
		downloads = append(downloads, download{platform, url + name, sum, executable("allot", platform)})
	}

	err := template.Must(template.New("krew").Parse(krewManifest)).Execute(&manifest, struct {
		Version   string
		Downloads []download
	}{r.version, downloads})
	if err != nil {
		return err
	}
	return errors.Join(r.write("checksums.txt", checksums.Bytes()), r.write("allot.yaml", manifest.Bytes()))
}

func (r release) archive(ctx context.Context, platform v1.Platform) ([]byte, error) {
	programs, err := r.programs(ctx, platform, "allot", "allot-manager")
	if err != nil {
		return nil, err
	}
	packed, err := pack(programs)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	_, err = compressor.Write(packed)
	err = errors.Join(err, compressor.Close())
	return archive.Bytes(), err
}
