package question

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// FailureField marks, among the causes of an API error, the one that carries an Error.
const FailureField = "answer"

// Client asks a cluster's manager, as the user of a rest.Config. Any goroutine may use it.
type Client struct {
	rest      *rest.RESTClient
	host      string
	namespace string
	// clusterScoped is set once a ClusterQuestion has been let in where a Question was not.
	clusterScoped atomic.Bool
}

// NewClient returns a client that creates its Questions in a namespace. Without one, or if it may not, it creates
// ClusterQuestions. Which of the two is asked, and where, makes no difference to an answer.
func NewClient(config *rest.Config, namespace string) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.APIPath = "/apis"
	config.GroupVersion = &allot.GroupVersion
	config.QPS = -1 // The manager sets the pace.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.RESTClientFor(config)
	return &Client{rest: client, host: config.Host, namespace: namespace}, err
}

// Ask puts a question on any topic.
func Ask[P, A any](ctx context.Context, c *Client, topic Topic[P, A], parameters P) (*A, error) {
	encoded, err := json.Marshal(parameters)
	if err != nil {
		return nil, Errorf(Invalid, "the question cannot be written as JSON: %v", err)
	}
	raw, err := c.AskJSON(ctx, topic.Name, encoded)
	if err != nil {
		return nil, err
	}
	answer := new(A)
	if err := json.Unmarshal(raw, answer); err != nil {
		return nil, fmt.Errorf("reading the manager's answer: %w", err)
	}
	return answer, nil
}

// AskSelf asks who the caller is, and what they may do.
func (c *Client) AskSelf(ctx context.Context) (*Self, error) {
	return Ask(ctx, c, SelfTopic, Nothing{})
}

// AskJobs asks for a page of jobs.
func (c *Client) AskJobs(ctx context.Context, query JobsQuery) (*JobList, error) {
	return Ask(ctx, c, JobsTopic, query)
}

// AskJob asks about one job.
func (c *Client) AskJob(ctx context.Context, query JobQuery) (*JobDetail, error) {
	return whole(Ask(ctx, c, JobTopic, query))
}

// AskManifest asks about a job that has not been submitted.
func (c *Client) AskManifest(ctx context.Context, query ManifestQuery) (*JobDetail, error) {
	return whole(Ask(ctx, c, ManifestTopic, query))
}

// whole restores the fields that an explanation's own JSON leaves out, and puts its start in the reader's time zone.
func whole(detail *JobDetail, err error) (*JobDetail, error) {
	if err != nil {
		return nil, err
	}
	detail.Explanation.Now = detail.Time.Time
	detail.Explanation.Itemized = detail.Itemized
	detail.Explanation.SpellStart()
	return detail, nil
}

// AskQueue asks about one ClusterQueue.
func (c *Client) AskQueue(ctx context.Context, query QueueQuery) (*Queue, error) {
	return Ask(ctx, c, QueueTopic, query)
}

// AskCluster asks who has what.
func (c *Client) AskCluster(ctx context.Context, query ClusterQuery) (*Cluster, error) {
	cluster, err := Ask(ctx, c, ClusterTopic, query)
	if err != nil {
		return nil, err
	}
	cluster.Overview.Now = cluster.Time.Time
	cluster.Overview.Resources = query.Resources
	return cluster, nil
}

// AskOffer asks which queues, flavors and priority classes a namespace's jobs can choose from.
func (c *Client) AskOffer(ctx context.Context, query OfferQuery) (*Offer, error) {
	return Ask(ctx, c, OfferTopic, query)
}

// AskJSON is Ask for a program that only passes questions and answers on.
func (c *Client) AskJSON(ctx context.Context, topic string, parameters json.RawMessage) (json.RawMessage, error) {
	if len(parameters) > MaxParameterBytes {
		return nil, TooLarge(len(parameters))
	}
	if len(parameters) > 0 && !json.Valid(parameters) {
		return nil, Errorf(Invalid, "the question's parameters are not JSON")
	}
	spec := Spec{Topic: topic, Parameters: parameters}
	if c.namespace == "" || c.clusterScoped.Load() {
		answer, err := c.create(ctx, "", spec)
		return answer, c.explain(err, "")
	}

	answer, err := c.create(ctx, c.namespace, spec)
	if !keptOut(err) {
		return answer, c.explain(err, c.namespace)
	}
	answer, clusterErr := c.create(ctx, "", spec)
	if apierrors.IsForbidden(clusterErr) && keptOut(clusterErr) {
		return nil, c.explain(err, c.namespace)
	}
	c.clusterScoped.Store(clusterErr == nil)
	return answer, c.explain(clusterErr, "")
}

// TooLarge is the error of parameters that have that many bytes.
func TooLarge(bytes int) error {
	return Errorf(Invalid, "the question has %d KiB, and may have %d", (bytes+1023)>>10, MaxParameterBytes>>10)
}

// Object is a Question or a ClusterQuestion, with its two free-form parts left as they are.
type Object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec   Spec            `json:"spec"`
	Answer json.RawMessage `json:"answer,omitempty"`
}

// Spec is what an Object asks.
type Spec struct {
	Topic      string          `json:"topic"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

func (c *Client) create(ctx context.Context, namespace string, spec Spec) (json.RawMessage, error) {
	object := Object{Spec: spec}
	object.APIVersion = allot.GroupVersion.String()
	object.Kind = "Question"
	object.Metadata.Name = "question"
	if namespace == "" {
		object.Kind = "ClusterQuestion"
	}
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}

	// A refusal is reported at once. client-go would repeat the request ten times.
	result := c.rest.Post().NamespaceIfScoped(namespace, namespace != "").Resource(strings.ToLower(object.Kind)+"s").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").
		MaxRetries(0).Body(body).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	reply, _ := result.Raw()
	if err := json.Unmarshal(reply, &object); err != nil {
		return nil, fmt.Errorf("reading the manager's answer: %w", err)
	}
	return object.Answer, nil
}

// refusal returns the manager's own error, or nil if the request did not get that far.
func refusal(err error) *Error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		// The schema's refusal of a Question without an answer has a cause for that field too.
		if cause.Field == FailureField && !apierrors.IsInvalid(err) {
			return &Error{Failure: Failure(cause.Type), Message: cause.Message}
		}
	}
	return nil
}

// keptOut reports whether the API server itself has refused: for want of a right, or of the namespace.
func keptOut(err error) bool {
	return refusal(err) == nil && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err))
}

// explain turns the error of a request in a namespace, or in none, into an *Error.
func (c *Client) explain(err error, namespace string) error {
	if own := refusal(err); own != nil {
		return own
	}
	transport, unreachable := errors.AsType[*url.Error](err)
	status, _ := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case unreachable:
		return Errorf(Unreachable, "cannot reach the cluster at %s: %v", c.host, transport.Err)
	case apierrors.IsUnauthorized(err):
		return Errorf(Unauthenticated, "the cluster at %s does not accept your credentials", c.host)
	case apierrors.HasStatusCause(err, "NamespaceTerminating"):
		return Errorf(NotFound, "namespace %s is being deleted", namespace)
	case apierrors.IsForbidden(err) && namespace == "":
		return Errorf(Forbidden, "you may not create clusterquestions.allot.dev; name a namespace of yours with -n")
	case apierrors.IsForbidden(err):
		return Errorf(Forbidden, "you may not create questions.allot.dev in namespace %s, which a RoleBinding to "+
			"allot-batch-user-role grants; or name another namespace with -n", namespace)
	case apierrors.IsNotFound(err) && status.Status().Details != nil && status.Status().Details.Kind == "namespaces":
		return Errorf(NotFound, "namespace %s does not exist", namespace)
	case apierrors.IsNotFound(err):
		return Errorf(NotServed, "the cluster does not serve questions.allot.dev; install or upgrade Allot")
	case apierrors.IsTooManyRequests(err):
		return Errorf(TooManyRequests, "the cluster is being asked too many questions; try again in a moment")
	case apierrors.IsInternalError(err), apierrors.IsInvalid(err), apierrors.IsTimeout(err),
		apierrors.IsServiceUnavailable(err):
		return Errorf(ManagerAway, "the manager is away, so there is no answer; jobs that run are not affected")
	}
	return err
}
