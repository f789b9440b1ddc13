package tools

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// AppType is a kind of object that deploys other objects and holds their ignore rules, such as an Argo CD Application.
type AppType struct {
	Group, Kind string
	// Of reads which app a deployed object's labels and annotations name. The name or the namespace is "" if they do not give it.
	Of func(*object.Object) (namespace, name string)
	// UsualNamespace is where to look for an app if its namespace is unknown and the user may not list all namespaces.
	UsualNamespace string
	// NeedsNoNamespace reports whether objects can refer to this app without a namespace. If it is nil, they never can.
	NeedsNoNamespace func(app *object.Object) bool
	// Members says what an app deploys, and Sync what is wrong with its last sync, if anything.
	Members func(app *object.Object) Members
	Sync    func(app *object.Object) *Sync
	// Waiting describes an app that has out-of-sync objects only because it has not synced yet.
	// It may be nil.
	Waiting func(app *object.Object) string
	// Settings names the ConfigMap that has ignore rules for all apps of an installation, and SettingsName is its name.
	Settings     func(app *object.Object) report.ObjectRef
	SettingsName string
	// TellsInEvents means that the app reports drift only in Events, and not in its status.
	TellsInEvents bool
}

// App is a reference to the app that deploys an object, as read from that object's labels and annotations.
type App struct {
	Type *AppType
	// Namespace may be "".
	Namespace, Name string
}

// AppsOf returns the apps that an object names. There are several where tools share it.
func AppsOf(o *object.Object) (apps []App) {
	for _, tool := range all {
		for _, appType := range tool.Apps {
			if app := appType.appOf(o); app.Name != "" {
				apps = append(apps, app)
			}
		}
	}
	return apps
}

// IsApp reports whether an object is of a kind that deploys others.
func IsApp(ref report.ObjectRef) bool { return appTypeOf(ref) != nil }

// SettingsOf names the ConfigMap that has more ignore rules for an app, if its tool has one.
func SettingsOf(app *object.Object) (settings report.ObjectRef, found bool) {
	appType := appTypeOf(app.Ref())
	if appType == nil || appType.Settings == nil {
		return report.ObjectRef{}, false
	}
	return appType.Settings(app), true
}

// MayBeSettings reports whether SettingsOf can name an object.
func MayBeSettings(o *object.Object) bool {
	return o.Is("", "ConfigMap") && slices.ContainsFunc(AppTypes(), func(t *AppType) bool { return t.SettingsName == o.Name })
}

// AppTypes lists the kinds that deploy others.
func AppTypes() (types []*AppType) {
	for _, tool := range all {
		types = append(types, tool.Apps...)
	}
	return types
}

func appTypeOf(ref report.ObjectRef) *AppType {
	for _, tool := range all {
		for _, appType := range tool.Apps {
			if appType.includes(ref) {
				return appType
			}
		}
	}
	return nil
}

// Is reports whether the reference can mean the candidate.
func (a App) Is(candidate *object.Object) bool {
	switch {
	case !a.Type.includes(candidate.Ref()), candidate.Name != a.Name:
		return false
	case a.Namespace != "":
		return candidate.Namespace == a.Namespace
	}
	return a.Type.NeedsNoNamespace != nil && a.Type.NeedsNoNamespace(candidate)
}

func (t *AppType) includes(ref report.ObjectRef) bool {
	return ref.Kind == t.Kind && ref.Group() == t.Group
}

func (t *AppType) appOf(o *object.Object) App {
	namespace, name := t.Of(o)
	return App{Type: t, Namespace: namespace, Name: name}
}

// readFor returns the app of this type that deploys the field's object, or nil if that app was not read.
func (t *AppType) readFor(f remedy.Target) *object.Object {
	at := slices.IndexFunc(f.Apps, t.appOf(f.Object).Is)
	if at < 0 {
		return nil
	}
	return f.Apps[at]
}

// Ignore is what a deployment tool's present settings say about one field. The zero value means that no rule is known to cover it.
type Ignore struct {
	// Rule names the setting that covers the field, and the object that has it.
	Rule string
	// DiffOnly means that the rule hides the difference, but a sync still writes the field.
	DiffOnly bool
	// IfDiffOnly is a sentence that says how to make a sync respect such a rule.
	IfDiffOnly string
	// NotOnUpgrade means that the rule stops the repair of drift, but a new revision still writes the field.
	NotOnUpgrade bool
	// Since is the latest time at which the rule can have been added, or zero if that is unknown.
	Since time.Time
	// Reconciled means that the tool has reconciled the app after Since.
	Reconciled bool
	// IfIneffective is the advice for a tool that writes the field in spite of the rule.
	IfIneffective string
}

// InPlace reports whether the tool is fully configured to leave the field alone.
func (i Ignore) InPlace() bool { return i.Rule != "" && !i.DiffOnly }

// IgnoreOf says whether the tool behind a field manager is told to leave a field alone.
func IgnoreOf(field remedy.Target, manager string) Ignore {
	return ManagerOf(manager, "").ignoreOf(field)
}

func (m Manager) ignoreOf(field remedy.Target) Ignore {
	if m.Ignores == nil {
		return Ignore{}
	}
	return m.Ignores(field)
}

// setBy returns the latest time at which a setting can have got its present value, or zero. The setting may be older, because
// the time of a managedFields entry moves with every change by that manager.
func setBy(o *object.Object, setting fields.Path) (at time.Time) {
	owners, _ := fields.Owners(o.ManagedFields, setting)
	for _, owner := range owners {
		at = object.Later(at, owner.Time)
	}
	return at
}
