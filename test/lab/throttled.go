package lab

import (
	"context"
	"strings"
)

// LimitResponse is what a priority level does with a request for which it has no seat.
type LimitResponse string

// The server either refuses such a request at once, or lets a few wait.
const (
	Reject LimitResponse = "{type: Reject}"
	Queue  LimitResponse = "{type: Queue, queuing: {queues: 1, handSize: 1, queueLengthLimit: 4}}"
)

// One share is three of the server's 600 seats.
const throttledUser = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: NAME}
spec: {type: Limited, limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, lendablePercent: 0, limitResponse: RESPONSE}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: NAME}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: NAME}
  rules:
  - subjects: [{kind: User, user: {name: NAME}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}]
    nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: NAME}]
`

// AddThrottledUser returns the kubeconfig of a new user with all rights and three seats. It needs Kubernetes 1.29.
func (l *Lab) AddThrottledUser(ctx context.Context, name string, excess LimitResponse) (kubeconfig string, err error) {
	manifests := strings.NewReplacer("NAME", name, "RESPONSE", string(excess)).Replace(throttledUser)
	if _, err := l.Kubectl(ctx, manifests, "create", "-f", "-"); err != nil {
		return "", err
	}
	if _, err := l.Kubectl(ctx, "", "wait", "--for=condition=Dangling=False", "flowschema/"+name); err != nil {
		return "", err
	}
	_, kubeconfig, err = l.AddUser(name)
	return kubeconfig, err
}
