package certs

import (
	"bytes"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

const host = "hooks.queues.svc"

func advanced(t *testing.T, k keyring, published bool) keyring {
	t.Helper()
	next, err := k.advance(host, published)
	if err != nil {
		t.Fatal(err)
	}
	if next.load(serving, host) == nil {
		t.Fatal("nothing valid to serve")
	}
	return next
}

// accepts reports whether a client with one keyring's bundle accepts a server with another's certificate.
func accepts(client, server keyring) bool {
	mixed := maps.Clone(server)
	mixed[bundleKey] = client[bundleKey]
	return mixed.load(serving, host) != nil
}

func TestRotationNeverBreaksTrust(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys, writes := advanced(t, nil, false), 0
		for range 2 * 365 {
			time.Sleep(24 * time.Hour)
			before := keys
			if keys = advanced(t, keys, true); maps.EqualFunc(before, keys, bytes.Equal) {
				continue
			}
			writes++
			if !accepts(before, keys) || !accepts(keys, before) {
				t.Fatalf("%s: a side that lags by one step is not trusted", time.Now())
			}
		}
		authorities, _ := certutil.ParseCertsPEM(keys[bundleKey])
		if writes != 4 || len(authorities) != 2 {
			t.Errorf("%d writes left %d CAs; want two rotations of two steps, and the expired CA gone", writes, len(authorities))
		}
	})
}

func TestSuccessorWaitsUntilItIsTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := advanced(t, nil, false)
		time.Sleep(lifetime - renewBefore)
		keys := advanced(t, first, true)
		servesSuccessor := func(published bool) bool {
			return bytes.Equal(advanced(t, keys, published)[serving.cert], keys[staged.cert])
		}

		time.Sleep(59 * time.Minute)
		if servesSuccessor(true) {
			t.Error("served within an hour of being made")
		}
		time.Sleep(2 * time.Minute)
		if servesSuccessor(false) || !servesSuccessor(true) {
			t.Error("after an hour, it must be served if and only if its CA is published")
		}
		time.Sleep(renewBefore)
		if !servesSuccessor(false) {
			t.Error("not served although the old one has expired")
		}
	})
}

func TestUnusableSecretIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		good := advanced(t, nil, false)
		for _, key := range []string{serving.cert, serving.key, bundleKey} {
			damaged := maps.Clone(good)
			damaged[key], damaged["note"] = []byte("not PEM"), []byte("mine")
			if string(advanced(t, damaged, false)["note"]) != "mine" {
				t.Error("another key was lost")
			}
		}

		otherService, err := keyring{}.advance("other.queues.svc", false)
		if err != nil {
			t.Fatal(err)
		}
		advanced(t, otherService, false)

		time.Sleep(lifetime)
		advanced(t, good, false)
	})
}
