package submit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/create/shorthand"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// rendezvousPort is PyTorch's default.
const rendezvousPort = "29500"

// mainContainer returns the one that the flags are about: the one that kubectl would choose.
func mainContainer(job *batchv1.Job) *corev1.Container {
	containers := job.Spec.Template.Spec.Containers
	name := job.Spec.Template.Annotations["kubectl.kubernetes.io/default-container"]
	at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
	return &containers[max(at, 0)]
}

// requestsOf returns what a container asks for. A limit stands for a request that is not stated.
func requestsOf(c *corev1.Container) corev1.ResourceList {
	list := corev1.ResourceList{}
	maps.Copy(list, c.Resources.Limits)
	maps.Copy(list, c.Resources.Requests)
	maps.DeleteFunc(list, func(_ corev1.ResourceName, amount resource.Quantity) bool { return amount.IsZero() })
	return list
}

// addGPUNeeds notes which GPUs the job needs. Where the base has one kind, --gpus counts that.
func addGPUNeeds(n *needs, r *request, job *batchv1.Job) {
	inBase := keep(slices.Sorted(maps.Keys(requestsOf(mainContainer(job)))), isGPU)
	if r.gpus != nil && r.gpuResource == "" && len(inBase) == 1 {
		r.gpuResource = inBase[0]
	}
	switch {
	case r.gpus == nil:
		n.accelerators = inBase
	case *r.gpus == 0:
	case r.gpuResource == "":
		n.anyGPU = true
	default:
		n.accelerators = []corev1.ResourceName{r.gpuResource}
	}
}

// addJobs makes the Job, or each of an array's.
func (p *plan) addJobs(r *request, job *batchv1.Job, offer *question.Offer) error {
	job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	if r.nodes > 0 {
		job.Spec.Parallelism, job.Spec.Completions = &r.nodes, &r.nodes
	}
	err := cmp.Or(setCommand(job, r), setResources(job, r, p.queue), setFlavor(&job.Spec.Template.Spec, r, offer))
	if err != nil {
		return err
	}
	p.size = describeSize(job)
	gang := r.nodes > 1 || job.Labels[jobs.PeersLabel] == "true"

	if len(r.indexes) == 0 {
		p.ref.Kind = "Job"
		return p.addJob(job, gang)
	}
	p.ref.Kind = "Array"
	jobs.Label(job, workload.ArrayLabel, p.ref.Name)
	jobs.Annotate(job, workload.ArrayIndexesAnnotation, workload.SpellIndexes(r.indexes))
	for _, index := range r.indexes {
		element := job.DeepCopy()
		element.Name = workload.ElementName(p.ref.Name, index)
		jobs.Label(element, workload.ArrayIndexLabel, strconv.Itoa(index))
		setEnv(element, corev1.EnvVar{Name: "ALLOT_ARRAY_NAME", Value: p.ref.Name},
			corev1.EnvVar{Name: "ALLOT_ARRAY_INDEX", Value: strconv.Itoa(index)})
		if err := p.addJob(element, gang); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) addJob(job *batchv1.Job, gang bool) error {
	// The name goes into a label of each pod, and a gang's into the names of its Service and its hosts.
	switch service := jobs.PeersService(job.Name); {
	case len(job.Name) > validation.LabelValueMaxLength:
		return fmt.Errorf("the name %s is over %d characters; give a shorter one with --name",
			job.Name, validation.LabelValueMaxLength)
	case gang && len(validation.IsDNS1035Label(service)) > 0:
		return fmt.Errorf("the name %s is to be part of its pods' host names, so it must start with a letter, "+
			"have no dot, and have at most 57 characters", job.Name)
	}
	if gang {
		makeGang(job)
	}
	setEnv(job, corev1.EnvVar{Name: "ALLOT_JOB_NAME", Value: job.Name})

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(job)
	delete(content, "status")
	p.objects = append(p.objects, &unstructured.Unstructured{Object: content})
	return err
}

func setCommand(job *batchv1.Job, r *request) error {
	pod, main := &job.Spec.Template.Spec, mainContainer(job)
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	main.Image = cmp.Or(r.image, main.Image)
	if main.Image == "" {
		return errNoImage
	}
	if len(r.command) > 0 {
		main.Command, main.Args = nil, nil
	}
	for _, word := range r.command {
		main.Command = append(main.Command, keepDollars(word))
	}
	for _, variable := range r.env {
		main.Env = append(withoutVariable(main.Env, variable.Name), variable)
	}
	return nil
}

func setResources(job *batchv1.Job, r *request, queue *question.OfferedQueue) error {
	main := mainContainer(job)
	wanted := maps.Clone(r.resources)
	if r.gpus != nil && (*r.gpus > 0 || r.gpuResource != "") {
		name, each, err := gpusOfEachPod(job, r, queue)
		if err != nil {
			return err
		}
		for _, list := range []corev1.ResourceList{main.Resources.Requests, main.Resources.Limits} {
			maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool { return isGPU(name) })
		}
		wanted[name] = *resource.NewQuantity(each, resource.DecimalSI)
	}
	// A job that asked for nothing would start at once, however full its queue.
	asksNothing := len(wanted)+len(requestsOf(main))+len(main.Resources.Claims) == 0
	if asksNothing && job.Spec.Template.Spec.Resources == nil && slices.Contains(queue.Resources, corev1.ResourceCPU) {
		wanted[corev1.ResourceCPU] = resource.MustParse("1")
	}

	for name, amount := range wanted {
		main.Resources.Requests = withAmount(main.Resources.Requests, name, amount)
		// A limit on CPUs only throttles, so there is none unless the base has one.
		if _, limited := main.Resources.Limits[name]; limited || name != corev1.ResourceCPU {
			main.Resources.Limits = withAmount(main.Resources.Limits, name, amount)
		}
	}
	return nil
}

func withAmount(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) corev1.ResourceList {
	if list == nil {
		list = corev1.ResourceList{}
	}
	list[name] = amount
	return list
}

// gpusOfEachPod divides the GPUs among the pods. As for sbatch, --gpus counts those of the whole job.
func gpusOfEachPod(
	job *batchv1.Job, r *request, queue *question.OfferedQueue,
) (name corev1.ResourceName, each int64, err error) {
	name = r.gpuResource
	if name == "" {
		name, err = chooseGPU(queue)
	}
	if r.gpusPerNode {
		return name, *r.gpus, err
	}
	pods := int64(max(1, podCount(job)))
	if *r.gpus%pods != 0 {
		return "", 0, fmt.Errorf("--gpus counts the GPUs of the whole job, and %d cannot be divided among %d pods; "+
			"or use --gpus-per-node", *r.gpus, pods)
	}
	return name, *r.gpus / pods, err
}

func podCount(job *batchv1.Job) int32 {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	return min(parallelism, ptr.Deref(job.Spec.Completions, parallelism))
}

// setFlavor keeps the pods to the nodes of one flavor, which is the only way for a job to choose one.
func setFlavor(pod *corev1.PodSpec, r *request, offer *question.Offer) error {
	at := slices.IndexFunc(offer.Flavors, func(f question.OfferedFlavor) bool { return f.Name == r.flavor })
	if at < 0 {
		return nil
	}
	flavor := offer.Flavors[at]
	if len(flavor.NodeLabels) == 0 && len(offer.Flavors) > 1 {
		return fmt.Errorf("flavor %s has no node labels, so a job cannot ask for it; leave the flavor out", flavor.Name)
	}
	for key, value := range flavor.NodeLabels {
		if pod.NodeSelector == nil {
			pod.NodeSelector = map[string]string{}
		}
		pod.NodeSelector[key] = value
	}
	tolerations, err := shorthand.Tolerations(flavor.Taints)
	pod.Tolerations = append(pod.Tolerations, tolerations...)
	return err
}

// makeGang gives each pod a rank and a name in DNS, and tells it the first pod's. torchrun reads those with PET_.
func makeGang(job *batchv1.Job) {
	service := jobs.PeersService(job.Name)
	jobs.Label(job, jobs.PeersLabel, "true")
	job.Spec.CompletionMode = new(batchv1.IndexedCompletion)
	job.Spec.Template.Spec.Subdomain = service

	port := rendezvousPort
	for _, variable := range mainContainer(job).Env {
		if variable.Name == "MASTER_PORT" {
			port = cmp.Or(variable.Value, port)
		}
	}
	rank := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{
		FieldPath: fmt.Sprintf("metadata.annotations['%s']", batchv1.JobCompletionIndexAnnotation),
	}}
	for _, prefix := range []string{"PET_", ""} {
		setEnv(job,
			corev1.EnvVar{Name: prefix + "NNODES", Value: fmt.Sprint(podCount(job))},
			corev1.EnvVar{Name: prefix + "NODE_RANK", ValueFrom: rank},
			corev1.EnvVar{Name: prefix + "MASTER_ADDR", Value: job.Name + "-0." + service},
			corev1.EnvVar{Name: prefix + "MASTER_PORT", Value: port})
	}
}

// setEnv gives every container the variables. They come first, so that the user's can refer to them.
func setEnv(job *batchv1.Job, variables ...corev1.EnvVar) {
	pod := &job.Spec.Template.Spec
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			for _, variable := range variables {
				containers[i].Env = withoutVariable(containers[i].Env, variable.Name)
			}
			containers[i].Env = slices.Concat(variables, containers[i].Env)
		}
	}
}

func withoutVariable(env []corev1.EnvVar, name string) []corev1.EnvVar {
	return slices.DeleteFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == name })
}

func describeSize(job *batchv1.Job) string {
	each := spelling.Resources(requestsOf(mainContainer(job)))
	if len(job.Spec.Template.Spec.Containers) > 1 {
		each += " in container " + mainContainer(job).Name
	}
	if pods := podCount(job); pods != 1 {
		return spelling.Count(pods, "pod") + ", each with " + each
	}
	return each
}
