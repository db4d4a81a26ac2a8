package webhook

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func postToAPIHandler(t *testing.T, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	apiHandlers()[path].ServeHTTP(reply, request)
	return reply
}

func convertOverHTTP(t *testing.T, version, object string) *apiextensionsv1.ConversionResponse {
	t.Helper()
	reply := postToAPIHandler(t, "/convert", fmt.Sprintf(`{"request":{"uid":"u","desiredAPIVersion":%q,"objects":[%s]}}`, version, object))
	var review apiextensionsv1.ConversionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil || review.Response.UID != "u" {
		t.Fatalf("%v: %s", err, reply.Body)
	}
	return review.Response
}

func TestConversionCarriesABrokenTemplate(t *testing.T) {
	const workload = `{"apiVersion":"kueue.x-k8s.io/%s","kind":"Workload","spec":{"podSets":[{"template":{"future":9007199254740993,"spec":{"containers":"none"}}}]}}`
	response := convertOverHTTP(t, "kueue.x-k8s.io/v1beta1", fmt.Sprintf(workload, "v1beta2"))
	if want := fmt.Sprintf(workload, "v1beta1"); len(response.ConvertedObjects) != 1 || string(response.ConvertedObjects[0].Raw) != want {
		t.Errorf("got %+v, want %s", response, want)
	}
}

func TestConversionRefusesBadRequests(t *testing.T) {
	result := convertOverHTTP(t, "kueue.x-k8s.io/v9", `{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Cohort"}`).Result
	if result.Status != metav1.StatusFailure || !strings.Contains(result.Message, "kueue.x-k8s.io/v9") {
		t.Errorf("an unknown version gave %+v", result)
	}
	for _, body := range []string{"", "{}", "not JSON"} {
		if code := postToAPIHandler(t, "/convert", body).Code; code != http.StatusBadRequest {
			t.Errorf("the body %q gave status %d", body, code)
		}
	}
}

func TestARefusalStaysShort(t *testing.T) {
	taints := strings.Repeat(`{"key":"a"},`, 25) + `{"key":"a"}`
	reply := postToAPIHandler(t, "/validate-kueue-x-k8s-io-v1beta2-resourceflavor",
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"kind":{"kind":"ResourceFlavor"},"object":{"spec":{"nodeTaints":[`+taints+`]}}}}`)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Split(review.Response.Result.Message, "\n"); review.Response.Allowed || len(lines) != 11 || lines[10] != "and 15 more" {
		t.Errorf("got %s", reply.Body)
	}
}
