package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

const (
	lifetime = 365 * 24 * time.Hour
	// renewBefore is how long before a certificate expires that its successor is made.
	renewBefore = lifetime / 3
	// stagedFor counts from a certificate's NotBefore, which is an hour before it was made.
	stagedFor = 2 * time.Hour

	bundleKey = "ca.crt"
)

// slot is a pair of keys in the Secret.
type slot struct{ cert, key string }

var (
	serving = slot{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}
	staged  = slot{"next.crt", "next.key"}
)

// keyring is the Secret's data. Each certificate has a CA of its own, whose key is thrown away.
//
// Replicas and API servers learn of a change at different times, so a
// certificate is trusted well before it is served and until it expires.
// Replacing the certificate and the CA in one step would fail requests meanwhile.
type keyring map[string][]byte

// advance returns the keyring after any step of rotation that is due.
// published says that everything that calls the manager has the present bundle.
func (k keyring) advance(host string, published bool) (keyring, error) {
	current, next := k.load(serving, host), k.load(staged, host)
	changed := keyring{}
	maps.Copy(changed, k)
	switch {
	case next != nil && (current == nil || published && time.Since(next.Leaf.NotBefore) >= stagedFor):
		changed[serving.cert], changed[serving.key] = k[staged.cert], k[staged.key]
		delete(changed, staged.cert)
		delete(changed, staged.key)
	case current == nil:
		return changed, changed.issue(serving, host)
	case next == nil && time.Until(current.Leaf.NotAfter) < renewBefore:
		return changed, changed.issue(staged, host)
	}
	return changed, nil
}

// load returns a slot's certificate, or nil unless a client with the bundle would accept it now.
func (k keyring) load(from slot, host string) *tls.Certificate {
	pair, err := tls.X509KeyPair(k[from.cert], k[from.key])
	if err != nil {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(k[bundleKey])
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
		return nil
	}
	return &pair
}

// issue fills a slot and adds its CA to the bundle, from which it drops expired ones.
func (k keyring) issue(to slot, host string) error {
	chainPEM, keyPEM, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{
		Host: host, MaxAge: lifetime,
	})
	if err != nil {
		return fmt.Errorf("making a certificate for %s: %w", host, err)
	}
	chain, err := certutil.ParseCertsPEM(chainPEM)
	if err != nil {
		return err
	}
	// A bundle that does not parse is of no use to anyone, and starts afresh.
	authorities, _ := certutil.ParseCertsPEM(k[bundleKey])
	expired := func(ca *x509.Certificate) bool { return time.Now().After(ca.NotAfter) }
	authorities = slices.DeleteFunc(authorities, expired)

	k[to.cert], k[to.key] = chainPEM, keyPEM
	k[bundleKey], err = certutil.EncodeCertificates(append(authorities, chain[len(chain)-1])...)
	return err
}
