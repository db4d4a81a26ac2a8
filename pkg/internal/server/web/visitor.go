package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/server/actions"
)

// keptVisitors bounds the clients that a lab's server keeps. One that is dropped is made again when it is needed.
const keptVisitors = 256

// visitor has the clients that act with one person's credentials.
type visitor struct {
	questions *question.Client
	jobs      *actions.Client
}

// signIn returns the visitor that a bearer token stands for.
type signIn func(token string) (*visitor, error)

func newVisitor(config *rest.Config, namespace string) (*visitor, error) {
	questions, err := question.NewClient(config, namespace)
	if err != nil {
		return nil, err
	}
	jobs, err := actions.For(config)
	return &visitor{questions: questions, jobs: jobs}, err
}

// ForOnePerson returns a handler that acts with the config's credentials, for the browser that has the token.
//
// The token is sent in a header and not in a cookie, which the browser would give to every port of the machine.
// A request must also name the listener's address as its host. Otherwise a site could point its own name at loopback.
func ForOnePerson(config *rest.Config, namespace, address, token string) (http.Handler, error) {
	owner, err := newVisitor(config, namespace)
	if err != nil {
		return nil, err
	}
	handler := newHandler(func(given string) (*visitor, error) {
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 0 {
			return nil, question.Errorf(question.Unauthenticated,
				`this browser was not opened by "allot ui"; open the whole link that it printed`)
		}
		return owner, nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A browser leaves out the default port.
		if r.Host != strings.TrimSuffix(address, ":80") {
			http.Error(w, `Open the link that "allot ui" printed.`, http.StatusMisdirectedRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}), nil
}

// ForLab returns a handler that passes each visitor's bearer token on to the cluster, which is what checks it.
// Of the config it uses only the cluster's address and certificate authority.
func ForLab(config *rest.Config) http.Handler {
	visitors := lru.New(keptVisitors)
	return newHandler(func(token string) (*visitor, error) {
		if token == "" {
			return nil, question.Errorf(question.Unauthenticated,
				"the request has no bearer token; open the page through your sign-in proxy")
		}
		key := sha256.Sum256([]byte(token))
		if known, ok := visitors.Get(key); ok {
			return known.(*visitor), nil
		}
		own := rest.AnonymousClientConfig(config)
		own.BearerToken = token
		v, err := newVisitor(own, "")
		if err != nil {
			return nil, err
		}
		visitors.Add(key, v)
		return v, nil
	})
}

// bearerToken returns "" if the request has none.
func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
