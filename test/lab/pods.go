package lab

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// stepTime is how long a pod stays in each state, so that the controllers get to see it.
const stepTime = 50 * time.Millisecond

// podRunner takes a scheduled pod one step further in each reconcile: created, running, Ready, ended, gone.
type podRunner struct {
	client  client.Client
	started atomic.Uint32
}

func (r *podRunner) Reconcile(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	deleted := pod.DeletionTimestamp != nil
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	runsToCompletion := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	patch := client.StrategicMergeFrom(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	switch {
	case pod.Spec.NodeName == "":
		return reconcile.Result{}, nil
	case deleted && ended:
		err := r.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		return reconcile.Result{}, client.IgnoreNotFound(err)
	case ended:
		return reconcile.Result{}, nil
	case deleted:
		endContainers(pod)
	case pod.Status.StartTime == nil:
		createContainers(pod)
	case pod.Status.Phase == corev1.PodPending:
		startContainers(pod, r.nextAddress())
	case !isReady(pod):
		setReady(pod, corev1.ConditionTrue, "")
	case runsToCompletion:
		endContainers(pod)
	default:
		return reconcile.Result{}, nil
	}
	time.Sleep(stepTime)
	return reconcile.Result{}, client.IgnoreNotFound(r.client.Status().Patch(ctx, pod, patch))
}

// nextAddress draws on the range that is reserved for benchmarks, as endpoints may not be on loopback. Nothing dials it.
func (r *podRunner) nextAddress() string {
	number := r.started.Add(1)
	return fmt.Sprintf("198.18.%d.%d", number/256%256, number%256)
}

func createContainers(pod *corev1.Pod) {
	pod.Status.StartTime = new(metav1.Now())
	setContainers(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}})
	setCondition(pod, corev1.PodInitialized, corev1.ConditionTrue, "")
	setReady(pod, corev1.ConditionFalse, "ContainersNotReady")
}

func startContainers(pod *corev1.Pod, address string) {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.PodIP = address
	pod.Status.PodIPs = []corev1.PodIP{{IP: address}}
	setContainers(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
}

func endContainers(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	setContainers(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}})
	setReady(pod, corev1.ConditionFalse, "PodCompleted")
}

func setContainers(pod *corev1.Pod, state corev1.ContainerState) {
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Started: new(state.Running != nil)}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func setReady(pod *corev1.Pod, status corev1.ConditionStatus, reason string) {
	setCondition(pod, corev1.ContainersReady, status, reason)
	setCondition(pod, corev1.PodReady, status, reason)
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = status == corev1.ConditionTrue
	}
}

func setCondition(pod *corev1.Pod, conditionType corev1.PodConditionType, status corev1.ConditionStatus, reason string) {
	condition := corev1.PodCondition{Type: conditionType, Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if pod.Status.Conditions[i].Status == status {
		condition.LastTransitionTime = pod.Status.Conditions[i].LastTransitionTime
	}
	pod.Status.Conditions[i] = condition
}
