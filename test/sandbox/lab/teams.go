package main

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"allot.dev/allot/test/sandbox"
)

// visitor is the user as whom the page is opened.
const visitor = "researcher-1"

const (
	gpusPerNode = 8
	modelLabel  = "sandbox.allot.dev/model"
)

// A team has a namespace and a ClusterQueue of its name.
type team struct {
	Name, Cohort string
	Users        []string
	H100, A100   int
	// backlog is how many unfinished jobs it keeps. Some want more than their quota, and so borrow from the others.
	backlog int
}

var teams = []team{
	{"vision", "research", []string{visitor, "researcher-2", "researcher-3"}, 32, 16, 24},
	{"language", "research", []string{"researcher-4", "researcher-5"}, 24, 8, 12},
	{"speech", "product", []string{"engineer-1", "engineer-2"}, 8, 8, 2},
	{"robotics", "product", []string{"engineer-3"}, 8, 8, 2},
}

//go:embed teams.yaml.tmpl
var manifests string

// setUp creates the teams, and as many nodes as their quotas come to.
func setUp(ctx context.Context, cluster *sandbox.Sandbox) error {
	gpus := map[string]int{}
	for _, t := range teams {
		gpus["h100"] += t.H100
		gpus["a100"] += t.A100
	}
	for model, total := range gpus {
		for i := range total / gpusPerNode {
			node := sandbox.Node(fmt.Sprintf("%s-%d", model, i+1), gpusPerNode, map[string]string{modelLabel: model})
			if err := cluster.Client.Create(ctx, node); err != nil {
				return err
			}
		}
	}

	times := func(a, b int) int { return a * b }
	parsed := template.Must(template.New("teams").Funcs(template.FuncMap{"times": times}).Parse(manifests))
	var text strings.Builder
	values := map[string]any{"Teams": teams, "Visitor": visitor, "Label": modelLabel}
	if err := parsed.Execute(&text, values); err != nil {
		return err
	}
	return cluster.Apply(ctx, text.String())
}
