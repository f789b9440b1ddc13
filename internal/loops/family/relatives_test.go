package family

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestTheRelativesOfAWorkload(t *testing.T) {
	store := history.NewStore()
	add := func(apiVersion, kind, name, metadata, spec string) {
		o, err := object.Parse(fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":"shop","name":%q%s},"spec":{%s}}`,
			apiVersion, kind, name, metadata, spec))
		if err != nil {
			t.Fatal(err)
		}
		store.Add(&object.Observation{Object: o})
	}
	ownedBy := func(apiVersion, kind, name string) string {
		return fmt.Sprintf(`,"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q}]`, apiVersion, kind, name)
	}
	add("example.com/v1", "Shop", "main", "", "")
	add("apps/v1", "Deployment", "web", ownedBy("example.com/v1", "Shop", "main"), `"volumes":[{"secret":{"secretName":"tls"}}]`)
	add("apps/v1", "Deployment", "web-admin", ownedBy("example.com/v1", "Shop", "main"), "")
	add("apps/v1", "ReplicaSet", "web-new", ownedBy("apps/v1", "Deployment", "web"), "")
	add("v1", "Pod", "web-new-a", ownedBy("apps/v1", "ReplicaSet", "web-new")+`,"labels":{"app":"web"}`, "")
	add("v1", "Pod", "web-old-b", ownedBy("apps/v1", "ReplicaSet", "web-old"), "")
	add("v1", "Secret", "tls", "", "")
	add("v1", "Secret", "other", "", "")
	add("cert-manager.io/v1", "Certificate", "gate", "", `"secretName":"tls"`)
	add("policy/v1", "PodDisruptionBudget", "budget", "", `"selector":{"matchLabels":{"app":"web"}}`)
	add("keda.sh/v1alpha1", "ScaledObject", "scaled", "", "")
	add("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", ownedBy("keda.sh/v1alpha1", "ScaledObject", "scaled"),
		`"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"}`)

	graph := New(store)
	web := graph.Find(report.ObjectRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"})
	var got []string
	for track := range graph.Relatives([]*history.Track{web}) {
		got = append(got, track.Ref.Name)
	}
	slices.Sort(got)
	want := []string{"budget", "gate", "main", "scaled", "scaler", "tls", "web", "web-new", "web-new-a", "web-old-b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if head := graph.Head(graph.Pods(web)[0]); head.Ref.Name != "main" {
		t.Errorf("the head of its pod is %s", head.Ref)
	}
}
