//go:build integration

package rig

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Aggregate fills a ClusterRole as the absent controller manager would.
func (c *Cluster) Aggregate(name string) {
	GinkgoHelper()
	Find(c, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}).Edit(func(role *rbacv1.ClusterRole) {
		var parts rbacv1.ClusterRoleList
		selector := client.MatchingLabels(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels)
		Expect(c.Client.List(context.Background(), &parts, selector)).To(Succeed())
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
	})
}
