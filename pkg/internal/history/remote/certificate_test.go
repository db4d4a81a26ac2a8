package remote_test

import (
	"crypto/tls"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	certutil "k8s.io/client-go/util/cert"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/remote"
)

type keyPair struct{ chain, key []byte }

func issue(t *testing.T, name string) keyPair {
	chain, key, err := certutil.GenerateSelfSignedCertKey(name, nil, nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return keyPair{chain, key}
}

func mount(t *testing.T, own keyPair, trusted []byte) remote.Certificate {
	dir := t.TempDir()
	for name, content := range map[string][]byte{"tls.crt": own.chain, "tls.key": own.key, "ca.crt": trusted} {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	return remote.Certificate(dir)
}

func serve(t *testing.T, certificate remote.Certificate) (address string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"total": 7}`))
	}))
	server.Listener = tls.NewListener(server.Listener, certificate.TLS())
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

func TestEachEndTalksOnlyToTheManagersCertificate(t *testing.T) {
	g := NewWithT(t)
	const name = "allot-webhook-service.allot-system.svc"
	current, renewed, untrusted, neighbour := issue(t, name), issue(t, name), issue(t, name), issue(t, "other.shop.svc")
	bundle := slices.Concat(current.chain, renewed.chain, neighbour.chain)
	ask := func(client, server keyPair) (*history.JobList, error) {
		c := remote.NewClient(serve(t, mount(t, server, bundle)), mount(t, client, bundle))
		return c.Jobs(t.Context(), history.Scope{}, history.JobsQuery{})
	}

	g.Expect(ask(current, current)).To(HaveField("Total", 7))
	g.Expect(ask(renewed, current)).To(HaveField("Total", 7))
	for _, other := range []keyPair{untrusted, neighbour} {
		g.Expect(ask(current, other)).Error().To(HaveOccurred())
		g.Expect(ask(other, current)).Error().To(HaveOccurred())
	}

	// A client that checks nothing, and has no certificate.
	anonymous := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+serve(t, mount(t, current, bundle))+remote.JobsPath, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(anonymous.Do(request)).Error().To(HaveOccurred()) //nolint:bodyclose // There is none.
}
