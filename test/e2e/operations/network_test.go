//go:build e2e

package operations_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

// routed says that the network's goroutines may read cluster and replicas.
var routed atomic.Bool

// startNetwork returns the flags by which the API server reaches Services, and
// which give it the identity with which it calls aggregated APIs.
func startNetwork(ctx context.Context) []string {
	dir := GinkgoT().TempDir()
	network := must(sandbox.StartNetwork(ctx, dir, firstReadyReplica))
	DeferCleanup(network.Close)

	file := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		Expect(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)).To(Succeed())
		return path
	}
	public, private, err := ed25519.GenerateKey(nil)
	Expect(err).NotTo(HaveOccurred())
	identity := &x509.Certificate{
		Subject: pkix.Name{CommonName: "front-proxy"}, NotAfter: time.Now().Add(24 * time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certificate := file("proxy.crt", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, identity, identity, public, private)))
	return []string{
		network.Flag,
		"--proxy-client-cert-file=" + certificate,
		"--proxy-client-key-file=" + file("proxy.key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private))),
		"--requestheader-client-ca-file=" + certificate,
		"--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

func firstReadyReplica(ctx context.Context, ip, number string) (sandbox.Port, error) {
	var services corev1.ServiceList
	if routed.Load() {
		if err := cluster.Client.List(ctx, &services, client.InNamespace(namespace)); err != nil {
			return 0, err
		}
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			for _, r := range replicas {
				if service.Spec.ClusterIP == ip && fmt.Sprint(port.Port) == number && r.ready(ctx) == nil {
					return r.ports[port.TargetPort.StrVal], nil
				}
			}
		}
	}
	return 0, fmt.Errorf("no ready replica is behind %s:%s", ip, number)
}
