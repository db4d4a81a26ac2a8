package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The managers are the only ServiceAccounts that write. A write that fails costs the server too, so it counts.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: Metadata
    userGroups: ["system:serviceaccounts"]
    verbs: [create, update, patch, delete, deletecollection]
`

// A tally counts writes by verb and resource.
type tally map[string]int

func (t tally) total() (sum int) {
	for _, n := range t {
		sum += n
	}
	return sum
}

func (t tally) since(before tally) tally {
	t = maps.Clone(t)
	for kind, n := range before {
		if t[kind] -= n; t[kind] == 0 {
			delete(t, kind)
		}
	}
	return t
}

func (t tally) String() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%d %s", t[kind], kind))
	}
	return strings.Join(parts, ", ")
}

// An auditLog follows the API server's record of the manager's writes, but for its lease.
type auditLog struct {
	// flags have the API server keep it.
	flags []string

	file    *os.File
	reader  *bufio.Reader
	partial []byte
	seen    tally
}

func newAuditLog(dir string) (*auditLog, error) {
	policy, path := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "audit.log")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	return &auditLog{
		// The size, in MiB, keeps the log from being rotated.
		flags: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + path, "--audit-log-maxsize=1000000"},
		file:  file, reader: bufio.NewReader(file), seen: tally{},
	}, err
}

func (a *auditLog) close() { _ = a.file.Close() }

// writes returns all that have been logged.
func (a *auditLog) writes() (tally, error) {
	for {
		line, err := a.reader.ReadBytes('\n')
		a.partial = append(a.partial, line...)
		if errors.Is(err, io.EOF) {
			return maps.Clone(a.seen), nil
		}
		var event struct {
			Verb      string `json:"verb"`
			ObjectRef struct {
				Resource    string `json:"resource"`
				Subresource string `json:"subresource"`
			} `json:"objectRef"`
		}
		if err := errors.Join(err, json.Unmarshal(a.partial, &event)); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		a.partial = a.partial[:0]
		a.seen[event.Verb+" "+filepath.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)]++
	}
}
