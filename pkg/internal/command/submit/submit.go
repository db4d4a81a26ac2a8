// Package submit is "allot submit", which makes a Job, or an array of them, from flags and a base manifest.
//
// It guesses nothing: where a queue or a kind of GPU could be one of several, it lists them and makes no job.
//
//	request.go, values.go  the flags, and Slurm's spellings of their values
//	base.go                the manifest that they are laid over
//	choose.go              the queue and the GPU's resource name, from what the manager has on offer
//	plan.go, job.go        the objects to make
//	create.go              checking and making them
package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/explain"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

type submitCommand struct {
	options.Connection
	flags  flags
	file   string
	output string
	dryRun options.DryRun
}

// sbatchNames are sbatch's names for flags that mean the same here.
var sbatchNames = map[string]string{"job-name": "name", "partition": "queue", "mem": "memory", "qos": "priority"}

var outputs = []string{"name", "json", "yaml"}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c submitCommand
	cmd := &cobra.Command{
		Use:   "submit [flags] [-- COMMAND [ARGUMENT...]]",
		Short: "Submit a job, or an array of jobs",
		Long: `Submit a Job that runs a command in an image. The queue and the kind of GPU are chosen for
you if only one fits. With -f, the flags are laid over a manifest, which can have volumes
and all else that no flag sets.

Each job of an array queues by itself, and has its index in $ALLOT_ARRAY_INDEX.
The pods of a job with --nodes start together, and have $NODE_RANK, $NNODES and $MASTER_ADDR.`,
		Example: `  allot submit --gpus 8 --time 4h --image pytorch/pytorch -- python train.py
  allot submit --nodes 2 --gpus 16 --time 1-12 -f base.yaml -- torchrun --nproc-per-node 8 train.py
  allot submit --name sweep --array 1-300 --gpus 1 --time 30m -f base.yaml
  allot submit --gpus 8 --time 4h -f base.yaml --dry-run`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.addFlags(cmd)
	c.AddFlags(cmd)
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(sbatchNames[name], name))
	})

	options.Words(cmd, "output", outputs...)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	for flag, words := range map[string]func(*question.Offer) []string{
		"queue": options.LocalQueueNames, "priority": options.ClassNames, "flavor": options.FlavorNames,
		"gpu-resource": acceleratorNames,
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, c.CompleteOffer(words))
	}
	return cmd
}

func (c *submitCommand) addFlags(cmd *cobra.Command) {
	set, f := cmd.Flags(), &c.flags
	set.StringVarP(&f.name, "name", "J", "", "The name of the job or the array (default: a new one, after the command)")
	set.StringVar(&f.image, "image", "", "The image to run")
	set.StringVarP(&f.gpus, "gpus", "G", "", "The GPUs of the whole job, as COUNT or FLAVOR:COUNT")
	set.StringVar(&f.gpusPerNode, "gpus-per-node", "", "The GPUs of each pod, in the same form")
	set.StringVar(&f.gpuResource, "gpu-resource", "", "The resource that GPUs are counted in, if the queue has several")
	set.StringVarP(&f.cpus, "cpus", "c", "", "The CPUs of each pod")
	set.StringVar(&f.memory, "memory", "", "The memory of each pod, such as 32G")
	set.Int32VarP(&f.nodes, "nodes", "N", 0, "The number of pods, which start together and can find each other")
	set.StringVarP(&f.time, "time", "t", "", "The time limit, such as 4h or 1h30m, or as for sbatch: 90, 4:00:00, 2-12")
	set.StringVarP(&f.queue, "queue", "q", "", "The LocalQueue (default: the only one that fits)")
	set.StringVar(&f.priority, "priority", "", "The priority class")
	set.StringVar(&f.flavor, "flavor", "", "Run only on the nodes of this flavor")
	set.StringVarP(&f.array, "array", "a", "",
		fmt.Sprintf("Submit a job for each index, such as 1-300 or 0,2,10-20:5; at most %d", workload.MaxArraySize))
	set.StringArrayVarP(&f.env, "env", "e", nil, "A variable for the command, as NAME=VALUE; may be repeated")
	set.StringSliceVarP(&f.labels, "label", "l", nil, "Labels for the job, as KEY=VALUE")
	set.BoolVarP(&f.hold, "hold", "H", false, `Submit it held, until "allot release"`)
	set.StringVarP(&c.file, "filename", "f", "", "A manifest to lay the flags over, or -")
	set.StringVarP(&c.output, "output", "o", "", "Print its name, or the job as json or yaml")
	cmd.MarkFlagsMutuallyExclusive("gpus", "gpus-per-node")

	c.dryRun.AddFlag(cmd)
	set.Lookup("dry-run").NoOptDefVal = string(options.DryRunServer)
	set.Lookup("dry-run").Usage = "Submit nothing, and say when it would start; with -o, print the job instead"
}

func acceleratorNames(offer *question.Offer) (names []string) {
	for _, queue := range offer.LocalQueues {
		for _, name := range keep(queue.Resources, spelling.IsAccelerator) {
			names = append(names, string(name))
		}
	}
	return names
}

// read returns what the user asks for, and needs no cluster.
func (c *submitCommand) read(cmd *cobra.Command, args []string) (*request, base, error) {
	var mistake error
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		mistake = fmt.Errorf("%.60q is neither a flag nor after --; put the command after --, and give a manifest "+
			"with -f; a script must be in the image or on a volume", args[0])
	case c.output != "" && !slices.Contains(outputs, c.output):
		mistake = errors.New(`-o takes name, json or yaml; for a job's own output, use "allot logs"`)
	case cmd.Flags().Changed("nodes") && (c.flags.nodes < 1 || c.flags.nodes > maxNodes):
		mistake = fmt.Errorf("--nodes takes a number from 1 to %d", maxNodes)
	case c.file == "" && c.flags.image == "":
		mistake = errors.New("say what to run: an image with --image, or a manifest with -f")
	}
	r, err := c.flags.parse(args)
	if err := cmp.Or(mistake, err); err != nil || c.file == "" {
		return r, plainBase(c.CurrentNamespace()), err
	}

	files := manifest.Reader{Stdin: cmd.InOrStdin(), Notes: cmd.ErrOrStderr(), Namespace: c.CurrentNamespace()}
	b, err := readBase(files, c.file)
	if err != nil {
		return nil, b, err
	}
	job := b.metadata()
	job.SetNamespace(cmp.Or(job.GetNamespace(), c.CurrentNamespace()))
	if given := *c.Flags.Namespace; given != "" && given != job.GetNamespace() {
		err = fmt.Errorf("%s is for namespace %s, and -n names %s; leave one out", c.file, job.GetNamespace(), given)
	}
	return r, b, err
}

func (c *submitCommand) run(cmd *cobra.Command, args []string) error {
	r, b, err := c.read(cmd, args)
	if err != nil {
		return err
	}
	config, err := c.Config()
	if err != nil {
		return err
	}
	namespace := b.metadata().GetNamespace()
	manager, err := question.NewClient(config, namespace)
	if err != nil {
		return err
	}
	offer, err := manager.AskOffer(cmd.Context(), question.OfferQuery{Namespace: namespace})
	if err != nil {
		return fmt.Errorf("nothing was submitted: %w", err)
	}

	var s submitter
	s.plan, err = newPlan(r, b, offer)
	if err != nil {
		return err
	}
	s.Client, err = c.Actions()
	if err == nil && c.dryRun != options.DryRunClient {
		err = s.check(cmd.Context())
	}
	if err != nil {
		return err
	}
	if s.queue.Inactive != "" {
		cmd.PrintErrf("note: queue %s admits nothing for now: %s\n", s.queue.Name, s.queue.Inactive)
	}
	if c.dryRun != options.DryRunNone {
		return c.preview(cmd, manager, s.plan)
	}
	return c.submit(cmd, s)
}

func (c *submitCommand) submit(cmd *cobra.Command, s submitter) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the program

	made, err := s.createAll(ctx)
	switch {
	case len(made) == 0:
	case c.output != "":
		return errors.Join(err, c.print(cmd.OutOrStdout(), s.plan, made))
	case err == nil:
		fmt.Fprintf(cmd.OutOrStdout(), "%s submitted to %s\n", s.subject(), s.summary())
	}
	return err
}

// preview says what would become of the job. Of an array, that is its first.
func (c *submitCommand) preview(cmd *cobra.Command, manager *question.Client, p *plan) error {
	out := cmd.OutOrStdout()
	if c.output != "" {
		return c.print(out, p, p.objects)
	}
	fmt.Fprintf(out, "%s would be submitted to %s\n", p.subject(), p.summary())
	if c.dryRun == options.DryRunClient {
		return nil
	}

	first := p.objects[0].DeepCopy()
	unstructured.RemoveNestedField(first.Object, "metadata", "annotations", workload.HoldAnnotation)
	text, err := first.MarshalJSON()
	if err != nil {
		return err
	}
	query := question.ManifestQuery{Namespace: p.ref.Namespace, Manifest: text}
	detail, err := manager.AskManifest(cmd.Context(), query)
	if err != nil {
		return err
	}
	return explain.Page(&detail.Explanation).Print(out)
}

func (p *plan) subject() string {
	if len(p.indexes) == 0 {
		return p.ref.Short()
	}
	return fmt.Sprintf("%s (%s)", p.ref.Short(), spelling.Count(len(p.indexes), "job"))
}

// print writes the jobs as -o asks. An array is a List, which kubectl takes too.
func (c *submitCommand) print(out io.Writer, p *plan, jobs []*unstructured.Unstructured) error {
	if c.output == "name" {
		_, err := fmt.Fprintln(out, p.ref.Short())
		return err
	}
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for _, job := range jobs {
		job.SetManagedFields(nil)
		list.Items = append(list.Items, *job)
	}
	content := jobs[0].Object
	if len(p.indexes) > 0 {
		content = list.UnstructuredContent()
	}
	return display.Print(out, display.Format(c.output), content, nil)
}
