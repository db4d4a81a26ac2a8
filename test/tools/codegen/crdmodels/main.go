// Command crdmodels prints CRD files as the OpenAPI 2 document that applyconfiguration-gen
// reads. With it, the fake clientset and the Extract functions merge lists as the API server does.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema has only what bears on merging, all of which OpenAPI 2 can express.
type schema struct {
	Type                 string             `json:"type,omitempty"`
	Default              json.RawMessage    `json:"default,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	ListType             string             `json:"x-kubernetes-list-type,omitempty"`
	ListMapKeys          []string           `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType              string             `json:"x-kubernetes-map-type,omitempty"`
	Open                 bool               `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
}

type crd struct {
	Spec struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct {
			Name   string
			Schema struct{ OpenAPIV3Schema *schema }
		}
	}
}

// metadata fills in what a CRD leaves out. Its other fields merge by the default rules.
var metadata = &schema{Type: "object", Open: true, Properties: map[string]*schema{
	"finalizers": {Type: "array", ListType: "set", Items: &schema{Type: "string"}},
	"ownerReferences": {Type: "array", ListType: "map", ListMapKeys: []string{"uid"}, Items: &schema{
		Type: "object", MapType: "atomic", Open: true, Properties: map[string]*schema{"uid": {Type: "string"}},
	}},
}}

func main() {
	models := map[string]*schema{}
	for _, file := range os.Args[1:] {
		text, err := os.ReadFile(file)
		if err != nil {
			log.Fatal(err)
		}
		var c crd
		if err := yaml.Unmarshal(text, &c); err != nil {
			log.Fatalf("%s: %v", file, err)
		}
		folder, _, _ := strings.Cut(c.Spec.Group, ".")
		for _, version := range c.Spec.Versions {
			model := version.Schema.OpenAPIV3Schema
			model.Properties["metadata"] = metadata
			// A model is named after its Go type, with the domain reversed.
			models[strings.Join([]string{"dev.allot.allot.apis", folder, version.Name, c.Spec.Names.Kind}, ".")] = model
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{
		"swagger":     "2.0",
		"info":        map[string]string{"title": "Allot", "version": "unversioned"},
		"paths":       struct{}{},
		"definitions": models,
	}); err != nil {
		log.Fatal(err)
	}
}
