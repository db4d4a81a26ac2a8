package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// A Network does kube-proxy's work for the API server, so that an install's Services,
// webhooks and APIServices need no editing. It connects only to loopback.
type Network struct {
	// Flag goes in Options.APIServerFlags.
	Flag string

	server  *http.Server
	resolve Resolver
}

// A Resolver returns the port of the process that is behind a Service's IP address and port.
type Resolver func(ctx context.Context, ip, port string) (Port, error)

// StartNetwork keeps its files in dir, whose path must be short enough for a socket.
func StartNetwork(ctx context.Context, dir string, resolve Resolver) (*Network, error) {
	socket, file := filepath.Join(dir, "network"), filepath.Join(dir, "egress.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}`, socket), 0o600); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	n := &Network{Flag: "--egress-selector-config-file=" + file, resolve: resolve}
	n.server = &http.Server{Handler: http.HandlerFunc(n.connect), ReadHeaderTimeout: time.Minute}
	go func() { _ = n.server.Serve(listener) }()
	return n, nil
}

// Close refuses new connections.
func (n *Network) Close() error { return n.server.Close() }

func (n *Network) connect(w http.ResponseWriter, request *http.Request) {
	address := request.URL.Host
	if ip := request.URL.Hostname(); ip != loopback { // Operators' webhooks are called directly.
		port, err := n.resolve(request.Context(), ip, request.URL.Port())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		address = port.Address()
	}
	backend, err := new(net.Dialer).DialContext(request.Context(), "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer backend.Close()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	fmt.Fprint(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer backend.Close()
		_, _ = io.Copy(backend, caller)
	}()
	_, _ = io.Copy(caller, backend)
}
