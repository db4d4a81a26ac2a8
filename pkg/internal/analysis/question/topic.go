package question

// Topic is a kind of question, with the types of its parameters and of its answer.
type Topic[Parameters, Answer any] struct {
	// Name is the Question's spec.topic.
	Name string
}

// The topics that the manager answers from its engine.
var (
	SelfTopic     = Topic[Nothing, Self]{"self"}
	JobsTopic     = Topic[JobsQuery, JobList]{"jobs"}
	JobTopic      = Topic[JobQuery, JobDetail]{"job"}
	ManifestTopic = Topic[ManifestQuery, JobDetail]{"manifest"}
	QueueTopic    = Topic[QueueQuery, Queue]{"queue"}
	ClusterTopic  = Topic[ClusterQuery, Cluster]{"cluster"}
	OfferTopic    = Topic[OfferQuery, Offer]{"offer"}
)

// Nothing is the parameters of a question that has none.
type Nothing struct{}

// The limits on one question and its answer.
const (
	// MaxParameterBytes bounds the JSON of the parameters, and so a manifest.
	MaxParameterBytes = 256 << 10
	// MaxAnswerBytes keeps an answer well below what the API server takes for one object.
	MaxAnswerBytes = 1 << 20
	// DefaultRows and MaxRows bound a page of jobs.
	DefaultRows, MaxRows = 50, 500
)
