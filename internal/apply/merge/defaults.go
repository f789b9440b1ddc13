package merge

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A defaulter gets the map that lacks a field and the field's live value, and returns the JSON
// that the server fills in, or "".
type defaulter func(parent gjson.Result, live string) string

func always(text string) defaulter { return func(gjson.Result, string) string { return text } }

// allocated is a value that the server chose once and keeps when an update leaves it out.
func allocated(_ gjson.Result, live string) string { return live }

// when applies a default only if a sibling has one of the given values; "" stands for unset.
func when(sibling string, then defaulter, values ...string) defaulter {
	return func(parent gjson.Result, live string) string {
		for _, wanted := range values {
			if parent.Get(sibling).String() == wanted {
				return then(parent, live)
			}
		}
		return ""
	}
}

func sibling(name string) defaulter {
	return func(parent gjson.Result, _ string) string { return parent.Get(name).Raw }
}

func pullPolicy(parent gjson.Result, _ string) string { return pullPolicyOf(parent.Get("image").Str) }

func imageVolumePullPolicy(parent gjson.Result, _ string) string {
	return pullPolicyOf(parent.Get("reference").Str)
}

func pullPolicyOf(reference string) string {
	image, _, pinned := strings.Cut(reference, "@")
	_, tag, tagged := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	if tag == "latest" || (!tagged && !pinned) {
		return `"Always"`
	}
	return `"IfNotPresent"`
}

func subjectGroup(parent gjson.Result, _ string) string {
	if parent.Get("kind").Str == "ServiceAccount" {
		return ""
	}
	return `"rbac.authorization.k8s.io"`
}

// emptyDir is what a volume without a source becomes.
func emptyDir(parent gjson.Result, _ string) string {
	// A volume without a source has only its name.
	if len(parent.Map()) > 1 {
		return ""
	}
	return "{}"
}

func policyTypes(parent gjson.Result, _ string) string {
	if len(parent.Get("egress").Array()) > 0 {
		return `["Ingress","Egress"]`
	}
	return `["Ingress"]`
}

// backoffLimit defaults to 6, or to the largest int32 if the Job has a limit for each index.
func backoffLimit(parent gjson.Result, _ string) string {
	if parent.Get("backoffLimitPerIndex").Exists() {
		return "2147483647"
	}
	return "6"
}

func podReplacementPolicy(parent gjson.Result, _ string) string {
	if parent.Get("podFailurePolicy").Exists() {
		return `"Failed"`
	}
	return `"TerminatingOrFailed"`
}

func externalTrafficPolicy(parent gjson.Result, _ string) string {
	if !isExternallyAccessible(parent) {
		return ""
	}
	return `"Cluster"`
}

// withClusterIP applies a default to every type of Service but ExternalName.
func withClusterIP(then defaulter) defaulter {
	return when("type", then, "", "ClusterIP", "NodePort", "LoadBalancer")
}

const cpuAt80Percent = `[{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":80}}}]`

var (
	tcp      = always(`"TCP"`)
	fileMode = map[string]defaulter{"defaultMode": always("420")}
	webhook  = map[string]defaulter{
		"failurePolicy":      always(`"Fail"`),
		"matchPolicy":        always(`"Equivalent"`),
		"timeoutSeconds":     always("10"),
		"namespaceSelector":  always("{}"),
		"objectSelector":     always("{}"),
		"reinvocationPolicy": always(`"Never"`),
	}
	containerDefaults = map[string]defaulter{
		"imagePullPolicy":          pullPolicy,
		"terminationMessagePath":   always(`"/dev/termination-log"`),
		"terminationMessagePolicy": always(`"File"`),
	}
	deviceRequest = map[string]defaulter{
		"allocationMode": always(`"ExactCount"`),
		"count":          when("allocationMode", always("1"), "", "ExactCount"),
	}
)

// defaults has what the server fills into built-in types, by type and field. client-go's types
// carry no defaults, and OpenAPI declares few. A default that is missing here makes the local
// engine report an inferred removal or drift where a dry run would report none.
// TestTablesAgreeWithServer checks the table against a real server.
var defaults = map[string]map[string]defaulter{
	"apps.v1.DeploymentSpec": {
		"replicas":                always("1"),
		"revisionHistoryLimit":    always("10"),
		"progressDeadlineSeconds": always("600"),
		"strategy":                always("{}"),
	},
	"apps.v1.DeploymentStrategy": {
		"type":          always(`"RollingUpdate"`),
		"rollingUpdate": when("type", always("{}"), "", "RollingUpdate"),
	},
	"apps.v1.RollingUpdateDeployment": {
		"maxSurge":       always(`"25%"`),
		"maxUnavailable": always(`"25%"`),
	},
	"apps.v1.ReplicaSetSpec": {"replicas": always("1")},
	"apps.v1.StatefulSetSpec": {
		"replicas":                             always("1"),
		"revisionHistoryLimit":                 always("10"),
		"podManagementPolicy":                  always(`"OrderedReady"`),
		"updateStrategy":                       always("{}"),
		"persistentVolumeClaimRetentionPolicy": always("{}"),
	},
	"apps.v1.StatefulSetUpdateStrategy": {
		"type":          always(`"RollingUpdate"`),
		"rollingUpdate": when("type", always("{}"), ""),
	},
	"apps.v1.RollingUpdateStatefulSetStrategy": {
		"partition":      always("0"),
		"maxUnavailable": always("1"),
	},
	"apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {
		"whenDeleted": always(`"Retain"`),
		"whenScaled":  always(`"Retain"`),
	},
	"apps.v1.DaemonSetSpec": {
		"revisionHistoryLimit": always("10"),
		"updateStrategy":       always("{}"),
	},
	"apps.v1.DaemonSetUpdateStrategy": {
		"type":          always(`"RollingUpdate"`),
		"rollingUpdate": when("type", always("{}"), "", "RollingUpdate"),
	},
	"apps.v1.RollingUpdateDaemonSet": {
		"maxSurge":       always("0"),
		"maxUnavailable": always("1"),
	},
	"batch.v1.PodFailurePolicyOnPodConditionsPattern": {"status": always(`"True"`)},
	"batch.v1.CronJobSpec": {
		"concurrencyPolicy":          always(`"Allow"`),
		"suspend":                    always("false"),
		"successfulJobsHistoryLimit": always("3"),
		"failedJobsHistoryLimit":     always("1"),
	},
	"core.v1.PodSpec": {
		"restartPolicy":                 always(`"Always"`),
		"dnsPolicy":                     always(`"ClusterFirst"`),
		"schedulerName":                 always(`"default-scheduler"`),
		"terminationGracePeriodSeconds": always("30"),
		"securityContext":               always("{}"),
		"enableServiceLinks":            always("true"),
		// The server fills in each of these two fields from the other.
		"serviceAccountName": sibling("serviceAccount"),
		"serviceAccount":     sibling("serviceAccountName"),
	},
	"core.v1.Container":                 containerDefaults,
	"core.v1.ReplicationControllerSpec": {"replicas": always("1")},
	"core.v1.ImageVolumeSource":         {"pullPolicy": imageVolumePullPolicy},
	"core.v1.ResourceFieldSelector":     {"divisor": always(`"0"`)},
	"core.v1.Volume":                    {"emptyDir": emptyDir},
	"core.v1.ContainerPort":             {"protocol": tcp},
	"core.v1.Probe": {
		"timeoutSeconds":   always("1"),
		"periodSeconds":    always("10"),
		"successThreshold": always("1"),
		"failureThreshold": always("3"),
	},
	"core.v1.HTTPGetAction": {
		"path":   always(`"/"`),
		"scheme": always(`"HTTP"`),
	},
	"core.v1.GRPCAction":                    {"service": always(`""`)},
	"core.v1.ObjectFieldSelector":           {"apiVersion": always(`"v1"`)},
	"core.v1.HostPathVolumeSource":          {"type": always(`""`)},
	"core.v1.ConfigMapVolumeSource":         fileMode,
	"core.v1.SecretVolumeSource":            fileMode,
	"core.v1.DownwardAPIVolumeSource":       fileMode,
	"core.v1.ProjectedVolumeSource":         fileMode,
	"core.v1.ServiceAccountTokenProjection": {"expirationSeconds": always("3600")},
	"core.v1.PersistentVolumeClaim": {
		"apiVersion": always(`"v1"`),
		"kind":       always(`"PersistentVolumeClaim"`),
		"status":     always("{}"),
	},
	"core.v1.PersistentVolumeClaimSpec":   {"volumeMode": always(`"Filesystem"`)},
	"core.v1.PersistentVolumeClaimStatus": {"phase": always(`"Pending"`)},
	"core.v1.PersistentVolumeSpec": {
		"volumeMode":                    always(`"Filesystem"`),
		"persistentVolumeReclaimPolicy": always(`"Retain"`),
	},
	"core.v1.Secret":        {"type": always(`"Opaque"`)},
	"core.v1.NamespaceSpec": {"finalizers": allocated},
	"core.v1.ServiceSpec": {
		"type":                          always(`"ClusterIP"`),
		"sessionAffinity":               always(`"None"`),
		"internalTrafficPolicy":         withClusterIP(always(`"Cluster"`)),
		"sessionAffinityConfig":         when("sessionAffinity", always("{}"), "ClientIP"),
		"externalTrafficPolicy":         externalTrafficPolicy,
		"allocateLoadBalancerNodePorts": when("type", always("true"), "LoadBalancer"),
		"clusterIP":                     withClusterIP(allocated),
		"clusterIPs":                    withClusterIP(allocated),
		"ipFamilies":                    withClusterIP(allocated),
		"ipFamilyPolicy":                withClusterIP(allocated),
		"healthCheckNodePort":           when("type", when("externalTrafficPolicy", allocated, "Local"), "LoadBalancer"),
	},
	"core.v1.SessionAffinityConfig": {"clientIP": always("{}")},
	"core.v1.ClientIPConfig":        {"timeoutSeconds": always("10800")},
	"core.v1.ServicePort": {
		"protocol":   tcp,
		"targetPort": sibling("port"),
	},
	"core.v1.EndpointPort": {"protocol": tcp},
	"discovery.v1.EndpointPort": {
		"protocol": tcp,
		"name":     always(`""`),
	},

	"networking.v1.NetworkPolicySpec":            {"policyTypes": policyTypes},
	"networking.v1.NetworkPolicyPort":            {"protocol": tcp},
	"rbac.v1.Subject":                            {"apiGroup": subjectGroup},
	"rbac.v1.RoleRef":                            {"apiGroup": always(`"rbac.authorization.k8s.io"`)},
	"autoscaling.v1.HorizontalPodAutoscalerSpec": {"minReplicas": always("1")},
	"autoscaling.v2.HorizontalPodAutoscalerSpec": {
		"minReplicas": always("1"),
		"metrics":     always(cpuAt80Percent),
	},
	"networking.v1.IngressClassParametersReference": {"scope": always(`"Cluster"`)},
	"storage.v1.CSIDriverSpec": {
		"attachRequired":                always("true"),
		"podInfoOnMount":                always("false"),
		"storageCapacity":               always("false"),
		"requiresRepublish":             always("false"),
		"seLinuxMount":                  always("false"),
		"preventPodSchedulingIfMissing": always("false"),
		"fsGroupPolicy":                 always(`"ReadWriteOnceWithFSType"`),
		"volumeLifecycleModes":          always(`["Persistent"]`),
	},
	"resource.v1.ExactDeviceRequest": deviceRequest,
	"resource.v1.DeviceSubRequest":   deviceRequest,
	"flowcontrol.v1.FlowSchemaSpec":  {"matchingPrecedence": always("1000")},
	"flowcontrol.v1.LimitedPriorityLevelConfiguration": {
		"nominalConcurrencyShares": always("30"),
		"lendablePercent":          always("0"),
	},
	"flowcontrol.v1.ExemptPriorityLevelConfiguration": {
		"nominalConcurrencyShares": always("0"),
		"lendablePercent":          always("0"),
	},
	"flowcontrol.v1.QueuingConfiguration": {
		"handSize":         always("8"),
		"queues":           always("64"),
		"queueLengthLimit": always("50"),
	},
	"admissionregistration.v1.ValidatingAdmissionPolicySpec": {"failurePolicy": always(`"Fail"`)},
	"admissionregistration.v1.MutatingAdmissionPolicySpec":   {"failurePolicy": always(`"Fail"`)},
	"storage.v1.StorageClass": {
		"reclaimPolicy":     always(`"Delete"`),
		"volumeBindingMode": always(`"Immediate"`),
	},
	"scheduling.v1.PriorityClass":                      {"preemptionPolicy": always(`"PreemptLowerPriority"`)},
	"admissionregistration.v1.MutatingWebhook":         webhook,
	"admissionregistration.v1.ValidatingWebhook":       webhook,
	"admissionregistration.v1.RuleWithOperations":      {"scope": always(`"*"`)},
	"admissionregistration.v1.NamedRuleWithOperations": {"scope": always(`"*"`)},
	"admissionregistration.v1.ServiceReference":        {"port": always("443")},
	"admissionregistration.v1.MatchResources": {
		"matchPolicy":       always(`"Equivalent"`),
		"namespaceSelector": always("{}"),
		"objectSelector":    always("{}"),
	},
}

// jobDefaults are not in the table by type, as the JobSpec in a CronJob does not get them.
var jobDefaults = map[string]defaulter{
	"parallelism":          always("1"),
	"backoffLimit":         backoffLimit,
	"completionMode":       always(`"NonIndexed"`),
	"suspend":              always("false"),
	"completions":          when("parallelism", always("1"), ""),
	"manualSelector":       always("false"),
	"podReplacementPolicy": podReplacementPolicy,
}
