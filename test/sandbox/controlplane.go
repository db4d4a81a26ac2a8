package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/tools"
)

// Pods and Services get addresses that are set aside for tests and lead nowhere.
const podCIDR, serviceCIDR = "198.18.0.0/16", "198.19.0.0/16"

func (s *Sandbox) startControlPlane(ctx context.Context) (err error) {
	var api Port
	if err := s.ReservePorts(ctx, &api); err != nil {
		return err
	}
	if err := s.createCredentials(api); err != nil {
		return err
	}
	if err := s.startEtcd(ctx); err != nil {
		return err
	}

	var env []string
	if len(s.options.Operators)+len(s.options.CRDs) > 0 {
		// Their schemas run to megabytes, and a third of the time to install them would go to collecting garbage.
		env = []string{"GOGC=400", "GOMEMLIMIT=2GiB"}
	}
	if s.APIServer, err = s.Run("kube-apiserver", append([]string{s.programs["kube-apiserver"]}, s.apiServerFlags(api)...), env...); err != nil {
		return err
	}
	if s.Client, err = newClient(s.Config); err != nil {
		return err
	}
	if err := s.AwaitAPIServer(ctx); err != nil {
		return err
	}
	return s.readVersion()
}

func (s *Sandbox) startEtcd(ctx context.Context) error {
	// etcd 3.4 takes a socket only in the form of an address, which names a file in its working directory.
	const socket = "etcd:0"
	clients, peers := "unix://"+socket, "unix://peers:0"
	s.EtcdURL = "unix://" + s.path(socket)
	ready := func(context.Context) error {
		_, err := os.Stat(s.path(socket))
		return err
	}
	if !s.options.PrivateEtcd {
		var clientPort, peerPort Port
		if err := s.ReservePorts(ctx, &clientPort, &peerPort); err != nil {
			return err
		}
		clients, peers = "http://"+clientPort.Address(), "http://"+peerPort.Address()
		s.EtcdURL, ready = clients, answersOK(http.DefaultClient, clients+"/health")
	}
	s.Etcd = s.newProcess("etcd", []string{
		s.programs["etcd"],
		"--data-dir=" + s.path("etcd"),
		"--listen-client-urls=" + clients,
		"--advertise-client-urls=" + clients,
		"--listen-peer-urls=" + peers,
		"--unsafe-no-fsync",
		// The only member still waits out an election before it serves.
		"--heartbeat-interval=20",
		"--election-timeout=100",
		"--log-level=error",
	})
	s.Etcd.dir = s.Dir
	if err := s.Etcd.Start(); err != nil {
		return err
	}
	return Await(ctx, ready, s.Etcd)
}

// readVersion fails if the API server is not of the version that was asked for, as one in BinVariable may not be.
func (s *Sandbox) readVersion() error {
	server, err := discovery.NewDiscoveryClientForConfig(s.Config)
	if err != nil {
		return err
	}
	info, err := server.ServerVersion()
	if err != nil {
		return err
	}
	if s.Version, err = version.ParseGeneric(info.GitVersion); err != nil {
		return err
	}
	asked := cmp.Or(s.options.Kubernetes, os.Getenv(tools.KubernetesVariable))
	if asked != "" && !strings.HasPrefix(s.Version.String(), strings.TrimPrefix(asked, "v")+".") {
		return fmt.Errorf("%s is Kubernetes %s, not %s", s.programs["kube-apiserver"], s.Version, asked)
	}
	return nil
}

// AwaitAPIServer waits until the API server is ready, as after a restart.
func (s *Sandbox) AwaitAPIServer(ctx context.Context) error {
	admin, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	return Await(ctx, func(ctx context.Context) error {
		if err := answersOK(admin, s.Config.Host+"/readyz")(ctx); err != nil {
			return err
		}
		return s.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{})
	}, s.APIServer, s.Etcd)
}

func (s *Sandbox) createCredentials(api Port) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	s.Config = &rest.Config{
		Host:            "https://" + api.Address(),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: chain},
		QPS:             -1,
	}
	s.CertDir, s.Kubeconfig = s.path("certs"), s.path("kubeconfig")
	return errors.Join(
		os.Mkdir(s.CertDir, 0o700),
		s.write("certs/tls.crt", chain),
		s.write("certs/tls.key", key),
		s.write("service-accounts.key", signingKey),
		s.writeTokens(),
		s.writeKubeconfig(s.Kubeconfig, s.Config.BearerToken),
	)
}

// writeTokens writes the file by which the API server knows the administrator and Options.Users.
func (s *Sandbox) writeTokens() error {
	records := [][]string{{s.Config.BearerToken, "admin", "admin", "system:masters"}}
	s.tokens = map[string]string{}
	for _, user := range s.options.Users {
		s.tokens[user] = rand.Text()
		records = append(records, []string{s.tokens[user], user, user})
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(records); err != nil {
		return err
	}
	return s.write("tokens.csv", file.Bytes())
}

func (s *Sandbox) apiServerFlags(port Port) []string {
	// Both plugins wait for a controller: to remove a new node's not-ready
	// taint, and to give each namespace its default ServiceAccount.
	disabled := "TaintNodesByCondition"
	if !s.options.Nodes {
		disabled += ",ServiceAccount"
	}
	flags := []string{
		"--etcd-servers=" + s.EtcdURL,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // Endpoints may not be on loopback.
		fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + s.path("certs/tls.crt"),
		"--tls-private-key-file=" + s.path("certs/tls.key"),
		"--token-auth-file=" + s.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path("service-accounts.key"),
		"--service-account-signing-key-file=" + s.path("service-accounts.key"),
		"--service-cluster-ip-range=" + serviceCIDR,
		"--allow-privileged",
		"--disable-admission-plugins=" + disabled,
	}
	// kwok watches from resource version 0. An API server that offers streamed lists, as 1.32 and 1.34 do, takes that
	// for one, and refuses it on the ready-built etcd. kwok would then see new pods only when it lists again.
	if s.options.Nodes && s.kubernetes != tools.NewestKubernetes {
		flags = append(flags, "--feature-gates=WatchList=false")
	}
	return append(flags, s.options.APIServerFlags...)
}
