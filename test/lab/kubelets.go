package lab

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	kubeletManager = "kubelet"
	// These two are the kubelet's defaults.
	leaseSeconds  = 40
	leaseInterval = 10 * time.Second
)

// StartKubelets stands in for the kubelet of every Node: it keeps the Node alive and takes its pods through
// their lives. It only writes to the API, and runs no container. Stop ends it.
func (l *Lab) StartKubelets() error {
	kubelets, err := manager.New(l.Config, manager.Options{
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 32},
	})
	if err != nil {
		return err
	}
	pods := &podRunner{client: client.WithFieldOwner(kubelets.GetClient(), kubeletManager)}
	// A Lease is renewed by the clock, and not whenever its Node changes.
	nodes := builder.ControllerManagedBy(kubelets).For(&corev1.Node{}).WithEventFilter(predicate.GenerationChangedPredicate{})
	err = errors.Join(
		nodes.Complete(reconcile.AsReconciler(kubelets.GetClient(), leaseRenewer{client.WithFieldOwner(l.Client, kubeletManager)})),
		builder.ControllerManagedBy(kubelets).For(&corev1.Pod{}).Complete(reconcile.AsReconciler(kubelets.GetClient(), pods)),
	)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- kubelets.Start(ctx) }()
	l.stops = append(l.stops, func() error {
		cancel()
		return <-ended
	})
	return nil
}

// AddNode registers a Node that is Ready. It has no address, so nothing can try to reach it.
func (l *Lab) AddNode(ctx context.Context, name string) error {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("16"),
		corev1.ResourceMemory: resource.MustParse("64Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{
				Type:               corev1.NodeReady,
				Status:             corev1.ConditionTrue,
				Reason:             "KubeletReady",
				Message:            "kubelet is posting ready status",
				LastHeartbeatTime:  metav1.Now(),
				LastTransitionTime: metav1.Now(),
			}},
		},
	}
	return l.Client.Create(ctx, node, client.FieldOwner(kubeletManager))
}

// leaseRenewer keeps the node lifecycle controller from taking a Node for dead.
type leaseRenewer struct{ client client.Client }

func (r leaseRenewer) Reconcile(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, lease, func() error {
		lease.Spec.HolderIdentity = new(node.Name)
		lease.Spec.LeaseDurationSeconds = new(int32(leaseSeconds))
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return controllerutil.SetOwnerReference(node, lease, r.client.Scheme())
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: leaseInterval}, nil
}
