package tools

import (
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// argoOnStatus reads the setting ignoreResourceStatusField. Its default is crd before Argo CD 3.0, and all from then on.
func argoOnStatus(f remedy.Target) StatusHabit {
	const setting = "ignoreResourceStatusField in " + argoSettingsName
	isCRD := f.Object.Is("apiextensions.k8s.io", "CustomResourceDefinition")
	app := argoApp.readFor(f)
	switch ignored := argoIgnoredStatus(app, f); {
	case ignored == "all", ignored == "crd" && isCRD:
		return StatusHabit{Says: fmt.Sprintf("Argo CD does not compare the status, because %s is %s.", setting, ignored)}
	case ignored != "":
		return StatusHabit{Says: fmt.Sprintf("Argo CD compares the status, because %s is %s.", setting, ignored), Compares: true}
	}
	habit := StatusHabit{Says: "By default, Argo CD compares the status before version 3.0. The setting is " + setting + "."}
	if isCRD {
		habit.Says = "If Argo CD compares the status, the Application stays OutOfSync. By default, only old versions compare it. " +
			"The setting is " + setting + "."
	}
	isObject := func(ref report.ObjectRef) bool { return object.KeyOf(ref) == object.KeyOf(f.Object.Ref()) }
	if app != nil && slices.ContainsFunc(argoMembers(app).OutOfSync, isObject) {
		habit.Says += " The Application lists this object as OutOfSync."
		habit.Compares = true
	}
	return habit
}

// argoIgnoredStatus returns all, crd or none, or "" if the setting was not read or is not set.
func argoIgnoredStatus(app *object.Object, f remedy.Target) string {
	if app == nil {
		return ""
	}
	wanted := object.KeyOf(argoSettingsOf(app))
	at := slices.IndexFunc(f.Apps, func(o *object.Object) bool { return object.KeyOf(o.Ref()) == wanted })
	if at < 0 {
		return ""
	}
	var options struct {
		Ignored string `json:"ignoreResourceStatusField"`
	}
	text := value.Text(fields.Of("data", "resource.compareoptions").In(f.Apps[at].JSON))
	if yaml.Unmarshal([]byte(text), &options) != nil {
		return ""
	}
	switch options.Ignored {
	case "all", "crd":
		return options.Ignored
	case "none", "off", "false":
		return "none"
	}
	return ""
}
