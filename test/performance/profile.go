package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// profileCPU takes the next ten seconds of the API server and the manager, in the background.
func (s *stand) profileCPU(ctx context.Context, scenario string) {
	go s.profile(ctx, s.Config, "profile", scenario+"-apiserver")
	if s.manager != nil {
		go s.profile(ctx, &rest.Config{Host: s.pprof.Address()}, "profile", scenario+"-manager")
	}
}

func (s *stand) profileHeap(ctx context.Context, scenario string) {
	s.profile(ctx, &rest.Config{Host: s.pprof.Address()}, "heap", scenario+"-manager")
}

// profile only logs a failure, which spoils no figure.
func (s *stand) profile(ctx context.Context, server *rest.Config, kind, name string) {
	if s.profiles == "" {
		return
	}
	clients, err := kubernetes.NewForConfig(server)
	var data []byte
	if err == nil {
		request := clients.RESTClient().Get().AbsPath("/debug/pprof", kind).Param("gc", "1")
		if kind == "profile" {
			request.Param("seconds", "10")
		}
		data, err = request.DoRaw(ctx)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(s.profiles, fmt.Sprintf("%s-%s.%s", s.who, name, kind)), data, 0o600)
	}
	if err != nil {
		log.Printf("  no profile of %s: %v", name, err)
	}
}
