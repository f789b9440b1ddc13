package predict

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// update is one change, with the objects before and after it.
type update struct {
	fields.Change
	live, after *object.Object
}

// A freeze reports whether the server refuses a change because the field is fixed.
type freeze func(update) bool

// freezes has the built-in kinds with fields that are fixed at creation, by kind and group.
// TestTablesAgreeWithServer checks the table against a real server.
var freezes = map[string]freeze{
	"Deployment.apps":         within("spec.selector"),
	"ReplicaSet.apps":         within("spec.selector"),
	"DaemonSet.apps":          within("spec.selector"),
	"StatefulSet.apps":        within("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
	"ControllerRevision.apps": within("data"),
	"Job.batch":               frozenInJob,

	"Pod":                   frozenInPod,
	"Service":               frozenInService,
	"ConfigMap":             isMarkedImmutable,
	"Secret":                func(u update) bool { return isMarkedImmutable(u) || u.within("type") },
	"PersistentVolume":      frozenInVolume,
	"PersistentVolumeClaim": frozenInClaim,
	"ResourceQuota":         func(u update) bool { return u.within("spec.scopes") && !u.Reordered },
	"Node":                  func(u update) bool { return u.wasSet() && u.within("spec.podCIDR", "spec.podCIDRs", "spec.providerID") },

	"RoleBinding.rbac.authorization.k8s.io":        within("roleRef"),
	"ClusterRoleBinding.rbac.authorization.k8s.io": within("roleRef"),
	"PriorityClass.scheduling.k8s.io":              within("value", "preemptionPolicy"),
	"RuntimeClass.node.k8s.io":                     within("handler"),
	"EndpointSlice.discovery.k8s.io":               within("addressType"),
	"IngressClass.networking.k8s.io":               within("spec.controller"),
	"IPAddress.networking.k8s.io":                  within("spec.parentRef"),
	"ServiceCIDR.networking.k8s.io":                frozenInServiceCIDR,
	"ResourceClaim.resource.k8s.io":                within("spec"),
	"ResourceClaimTemplate.resource.k8s.io":        within("spec"),

	"StorageClass.storage.k8s.io":          within("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
	"CSIDriver.storage.k8s.io":             within("spec.attachRequired", "spec.volumeLifecycleModes"),
	"CSIStorageCapacity.storage.k8s.io":    within("nodeTopology", "storageClassName"),
	"VolumeAttachment.storage.k8s.io":      within("spec"),
	"VolumeAttributesClass.storage.k8s.io": within("driverName", "parameters"),

	"CustomResourceDefinition.apiextensions.k8s.io": frozenInCRD,
}

// formerFreeze is a change that only the servers before a minor version refuse.
type formerFreeze struct {
	mutableSince int
	isFrozen     freeze
}

// formerFreezes has, by kind and group, what has become mutable since Kubernetes 1.24.
var formerFreezes = map[string]formerFreeze{
	"PersistentVolumeClaim":    {26, within("spec.storageClassName")},
	"Job.batch":                {27, within("spec.completions")},
	"CSIDriver.storage.k8s.io": {30, within("spec.fsGroupPolicy", "spec.podInfoOnMount")},
	"StatefulSet.apps":         {33, within("spec.revisionHistoryLimit")},
}

func within(dotted ...string) freeze { return func(u update) bool { return u.within(dotted...) } }

// within reports whether the change is at or below one of these paths of names.
func (u update) within(dotted ...string) bool {
	return slices.ContainsFunc(dotted, func(names string) bool { return u.Path.Under(strings.Split(names, ".")...) })
}

func (u update) wasSet() bool { return !value.IsEmpty(u.From) }

// replaces reports whether one value gives way to another, as against a field that is only added or removed.
func (u update) replaces() bool { return u.wasSet() && !value.IsEmpty(u.To) }

func isMarkedImmutable(u update) bool {
	return u.live.Get("immutable").Bool() && u.within("data", "binaryData", "immutable")
}

func frozenInJob(u update) bool {
	switch {
	case u.within("spec.completions"):
		// Only an Indexed Job may change its completions, and only if they stay equal to its parallelism.
		indexed := u.after.Get("spec.completionMode").Str == "Indexed"
		return !indexed || u.To != u.after.Get("spec.parallelism").Raw
	case u.within("spec.template"):
		notStarted := u.live.Get("spec.suspend").Bool() && !u.live.Get("status.startTime").Exists()
		return !notStarted || !u.changesOnlyScheduling()
	}
	return u.within("spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex",
		"spec.managedBy", "spec.successPolicy")
}

// changesOnlyScheduling reports whether the change affects only where a Job's pods run. That is allowed until a suspended Job starts.
func (u update) changesOnlyScheduling() bool {
	const pod = "spec.template.spec."
	if u.Path.Is("spec", "template", "spec", "affinity") {
		// The whole affinity is added or removed, so one of From and To is "". The other may have nothing but nodeAffinity.
		return value.IsEmpty(value.With(u.From+u.To, "nodeAffinity", ""))
	}
	return u.within("spec.template.metadata", pod+"nodeSelector", pod+"tolerations", pod+"schedulingGates", pod+"affinity.nodeAffinity")
}

func frozenInPod(u update) bool {
	// While a pod has scheduling gates, it may gain nodeSelector keys and change its affinity.
	gated := len(u.live.Get("spec.schedulingGates").Array()) > 0
	switch {
	case u.within("spec.containers", "spec.initContainers"):
		return u.Path.Last().Name != "image"
	case u.within("spec.tolerations"):
		return losesToleration(u.From, u.To)
	case u.within("spec.nodeSelector"):
		return !gated || u.wasSet()
	case u.within("spec.affinity"):
		return !gated
	}
	return u.within("spec") && !u.within("spec.activeDeadlineSeconds", "spec.schedulingGates")
}

// losesToleration reports whether a toleration was removed, or changed in more than its tolerationSeconds.
func losesToleration(from, to string) bool {
	timeless := func(toleration string) string { return value.With(toleration, "tolerationSeconds", "") }
	remaining := map[string]bool{}
	for _, toleration := range value.Items(to) {
		remaining[timeless(toleration)] = true
	}
	return slices.ContainsFunc(value.Items(from), func(toleration string) bool { return !remaining[timeless(toleration)] })
}

func frozenInService(u update) bool {
	switch {
	case u.within("spec.loadBalancerClass"):
		return u.live.Get("spec.type").Str == "LoadBalancer" && u.after.Get("spec.type").Str == "LoadBalancer"
	case u.within("spec.clusterIPs", "spec.ipFamilies"):
		// The second of two may come and go, and a headless Service may change its family.
		first := fields.Path{fields.Index(0)}
		mayChangeFamily := u.within("spec.ipFamilies") && u.live.Get("spec.clusterIP").Str == "None"
		return u.replaces() && first.In(u.From) != first.In(u.To) && !mayChangeFamily
	}
	return u.replaces() && u.within("spec.clusterIP", "spec.healthCheckNodePort")
}

func frozenInVolume(u update) bool {
	switch {
	case u.within("spec.nodeAffinity"):
		// These two fields may be added, but not changed.
		return u.live.Get("spec.nodeAffinity").Exists()
	case u.within("spec.csi.controllerExpandSecretRef"):
		return u.wasSet()
	}
	// The rest of spec is volumeMode and the many kinds of source.
	return u.within("spec") && !u.within("spec.capacity", "spec.accessModes", "spec.claimRef", "spec.mountOptions",
		"spec.persistentVolumeReclaimPolicy", "spec.storageClassName", "spec.volumeAttributesClassName")
}

func frozenInClaim(u update) bool {
	switch {
	case u.within("spec.resources.requests.storage", "spec.volumeAttributesClassName"):
		// These may change only after the claim is bound.
		return u.live.Get("status.phase").Str == "Pending"
	case u.within("spec.volumeName", "spec.storageClassName"):
		// These may be set once.
		return u.From != ""
	}
	return u.within("spec")
}

// frozenInServiceCIDR allows one change only: adding a second range, for the other IP family.
func frozenInServiceCIDR(u update) bool {
	from, to := value.Items(u.From), value.Items(u.To)
	addsSecondRange := len(from) == 1 && len(to) == 2 && from[0] == to[0]
	return u.within("spec.cidrs") && !addsSecondRange
}

func frozenInCRD(u update) bool {
	notEstablished := u.live.Get(`status.conditions.#(type=="Established").status`).Str == "False"
	return u.within("spec.group", "spec.names.plural") || (!notEstablished && u.within("spec.scope", "spec.names.kind"))
}
