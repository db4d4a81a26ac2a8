package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

// Certificate is the folder in which the Secret of the managers' certificate is mounted.
//
// Each end accepts only a certificate for its own name, from a CA in ca.crt. Whoever has one could stand in for the
// webhooks too, so this takes no further secret. The files are read for each connection, as they are renewed.
type Certificate string

// TLS returns the configuration for either end.
func (c Certificate) TLS() *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.own() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.own() },
		// The built-in checks would want a name of the history server's, and a certificate that is meant for clients.
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, //nolint:gosec // verify does it
		VerifyConnection:       c.verify,
		SessionTicketsDisabled: true,
	}
}

func (c Certificate) path(name string) string { return filepath.Join(string(c), name) }

func (c Certificate) own() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(c.path(corev1.TLSCertKey), c.path(corev1.TLSPrivateKeyKey))
	return &certificate, err
}

func (c Certificate) verify(connection tls.ConnectionState) error {
	own, err := c.own()
	if err != nil {
		return err
	}
	roots, err := certutil.NewPool(c.path(corev1.ServiceAccountRootCAKey))
	if err != nil {
		return err
	}

	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	switch {
	case len(connection.PeerCertificates) == 0:
		return errors.New("the other end has no certificate")
	case len(own.Leaf.DNSNames) > 0:
		options.DNSName = own.Leaf.DNSNames[0]
	case len(own.Leaf.IPAddresses) > 0:
		options.DNSName = own.Leaf.IPAddresses[0].String()
	default:
		return errors.New("the managers' certificate is for no name")
	}
	for _, intermediate := range connection.PeerCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err = connection.PeerCertificates[0].Verify(options)
	return err
}
