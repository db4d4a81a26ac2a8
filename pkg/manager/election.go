package manager

import (
	"context"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/object/config"
)

// setUpElection makes the manager compete for the lease, if there is one. The lease itself is written through
// connection. Writes through fenced are refused once it has run out.
func setUpElection(options *ctrl.Options, connection, fenced *rest.Config, lease *config.Lease) error {
	if lease == nil {
		return nil
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}

	options.LeaderElection = true
	options.LeaderElectionID = lease.Name
	options.LeaseDuration = &lease.Duration
	options.RenewDeadline = &lease.RenewDeadline
	options.RetryPeriod = &lease.RetryPeriod

	lock, err := resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, lease.Namespace, lease.Name,
		resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
		connection, lease.RenewDeadline)
	if err != nil {
		return err
	}

	fence := &fence{Interface: lock, duration: lease.Duration.Truncate(time.Second)} // as a Lease stores it
	options.LeaderElectionResourceLockInterface = fence
	fenced.Wrap(fence.guard)
	return nil
}

// releaseLease frees the lease, so that a follower need not wait for it to expire.
// Call it only when everything has stopped. LeaderElectionReleaseOnCancel would
// also free it after a shutdown that timed out, and would keep a leader that
// failed to renew running while it tried.
func releaseLease(ctx context.Context, lock resourcelock.Interface) error {
	if lock == nil {
		return nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(ctx)
		if err != nil || record.HolderIdentity != lock.Identity() {
			return client.IgnoreNotFound(err)
		}
		record.HolderIdentity = ""
		return lock.Update(ctx, *record)
	})
	if err != nil {
		return fmt.Errorf("releasing the lease %s: %w", lock.Describe(), err)
	}
	return nil
}
