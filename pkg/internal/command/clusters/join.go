package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/workerrole"
)

// join is one run of "allot clusters join".
type join struct {
	connection options.Connection
	out        io.Writer

	// name is the worker's on the manager.
	name                     string
	kubeconfig, context      string
	server, account, list    string
	self, rotate, automation bool
	print                    string
	wait                     time.Duration
}

func newJoinCommand() *cobra.Command {
	j := &join{}
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Make a cluster a worker of this one",
		Long: `Make a cluster that runs Allot or Kueue a worker of the current one. Your kubeconfig needs an
administrator's context for each. On the worker, create a ServiceAccount with a role and a token.
On the manager, create a Secret with that token and a MultiKueueCluster, and add it to a
MultiKueueConfig that has an AdmissionCheck of the same name. A ClusterQueue with that check sends
its jobs to the workers. Your own credentials are not copied. It is safe to repeat.`,
		Example: `  allot clusters join east
  allot clusters join east --worker-context admin@east --worker-server https://10.0.0.5:6443
  allot clusters join here --self
  allot clusters join east --rotate
  allot clusters join east --print worker > east.yaml`,
		Args: cobra.ExactArgs(1),
	}
	set := cmd.Flags()
	set.StringVar(&j.context, "worker-context", "", "Your context for the worker (default: NAME)")
	set.StringVar(&j.kubeconfig, "worker-kubeconfig", "", "The file that has it (default: the same as for the manager)")
	set.StringVar(&j.server, "worker-server", "", "The worker's address as the manager reaches it (default: as you do)")
	set.BoolVar(&j.self, "self", false, "Make the manager its own worker")
	set.StringVar(&j.list, "check", "workers", "The name of the AdmissionCheck and of its MultiKueueConfig")
	set.BoolVar(&j.automation, "automate-quota", false, "Have the quota of the check's queues follow the workers'")
	set.StringVar(&j.account, "account", "", "The ServiceAccount on the worker (default: the one in use, or manager)")
	set.BoolVar(&j.rotate, "rotate", false, "Revoke the token, and give the manager a new one")
	set.StringVar(&j.print, "print", "", "Change nothing, and print the objects for the worker or for the manager")
	set.DurationVar(&j.wait, "wait", time.Minute, "How long to wait for the manager to connect, or 0")
	options.Words(cmd, "print", "worker", "manager")
	cmd.MarkFlagsMutuallyExclusive("self", "worker-context")
	cmd.MarkFlagsMutuallyExclusive("self", "worker-kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("rotate", "print")
	j.connection.AddFlags(cmd)
	set.Lookup("namespace").Usage = "The manager's namespace (default: found from its CRDs)"

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		j.name, j.out = args[0], cmd.OutOrStdout()
		if err := j.checkFlags(); err != nil {
			return err
		}
		return j.run(cmd.Context())
	}
	return cmd
}

func (j *join) checkFlags() error {
	for _, name := range []string{j.name, j.list, cmp.Or(j.account, workerrole.DefaultAccount)} {
		// Room is left for what is added to make the other objects' names.
		if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > 200 {
			return fmt.Errorf("%q is not a valid name; use up to 200 lower-case letters, digits, dashes and dots", name)
		}
	}
	if j.print != "" && j.print != "worker" && j.print != "manager" {
		return errors.New(`--print takes "worker" or "manager"`)
	}
	return nil
}

// run finds every reason to refuse that it can before it changes either cluster.
func (j *join) run(ctx context.Context) error {
	m, err := j.readManager(ctx)
	if err != nil {
		return fmt.Errorf("on the manager: %w", err)
	}
	account := cmp.Or(j.account, m.secret.Annotations[accountAnnotation], workerrole.DefaultAccount)
	rights := workerrole.Objects(account, m.describedKinds...)
	if j.print == "worker" {
		return j.printObjects(rights)
	}

	w, err := j.readWorker(ctx, account)
	if err != nil {
		return fmt.Errorf("on the worker: %w", err)
	}
	if err := j.checkIdentity(m, w); err != nil {
		return err
	}
	address, err := j.address(m, w)
	if err != nil {
		return err
	}

	if j.print == "" {
		if err := j.prepareWorker(ctx, w, rights); err != nil {
			return fmt.Errorf("on the worker: %w", err)
		}
	}
	credentials, err := j.credentials(ctx, w, address)
	if err != nil {
		return fmt.Errorf("on the worker: %w", err)
	}
	objects := j.managerObjects(m, w, credentials)
	if j.print == "manager" {
		return j.printObjects(objects)
	}
	if err := j.storeOnManager(ctx, m, objects); err != nil {
		return fmt.Errorf("on the manager: %w", err)
	}
	return j.awaitConnection(ctx, m)
}

// checkIdentity catches a wrong context, which would otherwise move a worker's jobs, or send them in a circle.
func (j *join) checkIdentity(m *manager, w *worker) error {
	joined := m.secret.Annotations[identityAnnotation]
	switch {
	case m.identity == w.identity && !j.self:
		return errors.New("the worker's context leads to the manager itself; if that is meant, use --self")
	case joined != "" && joined != w.identity && m.worker != nil:
		return fmt.Errorf("%s is already the name of another cluster; "+
			"choose another name, or first run: kubectl delete multikueuecluster %[1]s", j.name)
	}
	return nil
}

func (j *join) printObjects(objects []workerrole.Object) error {
	text, err := workerrole.Manifests(objects...)
	if err != nil {
		return err
	}
	_, err = j.out.Write(text)
	return err
}
