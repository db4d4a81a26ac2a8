package main

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const manager = "allot-manager"

// writeImage writes a tarball under the name that the chart uses by default.
func (r release) writeImage(ctx context.Context) error {
	if len(r.platforms) > 1 {
		return errors.New("a tarball holds the image of one platform; name a repository to push several")
	}
	tag, err := name.NewTag(manager + ":" + r.version)
	if err != nil {
		return err
	}
	image, err := r.image(ctx, r.platforms[0])
	if err != nil {
		return err
	}
	var saved bytes.Buffer
	if err := tarball.Write(tag, image, &saved); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("%s_%s_%s.image.tar", manager, r.version, r.platforms[0].Architecture), saved.Bytes())
}

func (r release) pushImage(ctx context.Context, repository string) error {
	// Strict, so that a name without a registry is not sent to a public one.
	destination, err := name.NewRepository(repository, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("the repository must be like registry.example.com/%s, with no tag: %w", manager, err)
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, platform := range r.platforms {
		image, err := r.image(ctx, platform)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	tag := destination.Tag(r.version)
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "%s@%s\n", tag, digest)
	return nil
}

// image has no base: the manager talks only to the API server, whose CA its pod is given.
func (r release) image(ctx context.Context, platform v1.Platform) (v1.Image, error) {
	if platform.OS != "linux" {
		return nil, fmt.Errorf("images are for linux, not %s", platform)
	}
	programs, err := r.programs(ctx, platform, manager)
	if err != nil {
		return nil, err
	}
	binary, err := elf.NewFile(bytes.NewReader(programs[0].content))
	if err != nil {
		return nil, err
	}
	if binary.Section(".interp") != nil {
		return nil, errors.New(manager + " is linked dynamically, and the image has no C library: build it with CGO_ENABLED=0")
	}
	packed, err := pack(programs)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(packed)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + manager},
			User:       "65532:65532", // A number, or the kubelet cannot tell that it is not root.
			Labels:     map[string]string{"org.opencontainers.image.title": manager, "org.opencontainers.image.version": r.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
