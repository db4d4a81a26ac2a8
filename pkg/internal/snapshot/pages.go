package snapshot

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pages lists objects, options.Limit at a time. Each page begins as a copy of the empty one.
//
// The API server forgets a list's version when etcd is compacted, by default after 5 to 10 minutes. It then offers to go on
// at the latest version, and that will do: no object comes twice, and no two kinds are read at the same version anyway.
func Pages[L client.ObjectList](ctx context.Context, c client.Reader, empty L, options client.ListOptions, each func(L) error) error {
	for {
		page, _ := empty.DeepCopyObject().(L)
		err := c.List(ctx, page, &options)
		if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			if rest := expired.ErrStatus.Continue; rest != "" && rest != options.Continue {
				options.Continue = rest
				continue
			}
		}
		if err == nil {
			err = each(page)
		}
		if options.Continue = page.GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
}
