package webhook

import (
	"fmt"
	"io"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"allot.dev/allot/pkg/internal/object/convert"
)

// conversionReview is the API's type with its objects decoded, so that each is scanned once each way.
// The API server sends one for every write of a Workload, to keep its cache of the older version.
type conversionReview struct {
	metav1.TypeMeta `json:",inline"`
	Request         *conversionRequest  `json:"request,omitempty"`
	Response        *conversionResponse `json:"response,omitempty"`
}

type conversionRequest struct {
	UID               types.UID        `json:"uid"`
	DesiredAPIVersion string           `json:"desiredAPIVersion"`
	Objects           []map[string]any `json:"objects"`
}

type conversionResponse struct {
	UID              types.UID        `json:"uid"`
	ConvertedObjects []map[string]any `json:"convertedObjects"`
	Result           metav1.Status    `json:"result"`
}

// serveConversion stands in for controller-runtime's handler, which decodes into Go types: there,
// one mistyped pod template would fail every list that holds it.
func serveConversion(w http.ResponseWriter, r *http.Request) {
	var review conversionReview
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	if err != nil || review.Request == nil {
		http.Error(w, "the body must be a ConversionReview with a request", http.StatusBadRequest)
		return
	}

	review.Response = review.Request.answer()
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	err = jsonv2.MarshalWrite(w, &review,
		jsonv2.Deterministic(true), jsonv2.FormatNilSliceAsNull(true), jsonv2.FormatNilMapAsNull(true))
	if err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot answer a conversion request")
	}
}

func (r *conversionRequest) answer() *conversionResponse {
	for _, content := range r.Objects {
		object := &unstructured.Unstructured{Object: content}
		if err := convert.To(r.DesiredAPIVersion, object); err != nil {
			message := fmt.Sprintf("%s %s: %v", object.GetKind(), object.GetName(), err)
			failed := metav1.Status{Status: metav1.StatusFailure, Message: message}
			return &conversionResponse{UID: r.UID, Result: failed}
		}
	}
	succeeded := metav1.Status{Status: metav1.StatusSuccess}
	return &conversionResponse{UID: r.UID, ConvertedObjects: r.Objects, Result: succeeded}
}
