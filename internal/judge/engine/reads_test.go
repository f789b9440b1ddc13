package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	ms           = time.Millisecond
	operatorUser = "system:serviceaccount:shop:operator"
)

var (
	getLimits = object.Request{User: operatorUser, Program: "op", Verb: "get", Resource: "configmaps", Namespace: "shop", Name: "limits"}
	listPods  = object.Request{User: operatorUser, Program: "op", Verb: "list", Resource: "pods"}
)

func changed(r object.Request, change func(*object.Request)) object.Request {
	change(&r)
	return r
}

func answered(r object.Request, code int) object.Request {
	return changed(r, func(r *object.Request) { r.Code = code })
}

// reads sends a request count times, from so long after the start.
func reads(r object.Request, after, pause time.Duration, count int) (all []*object.Observation) {
	for i := range count {
		all = append(all, &object.Observation{Request: &r, At: start.Add(after + time.Duration(i)*pause)})
	}
	return all
}

// patches are audited writes whose result is not logged.
func patches(user, name string, after, pause time.Duration, count int) (all []*object.Observation) {
	for i := range count {
		target := limitsRef
		target.Name = strings.ReplaceAll(name, "#", fmt.Sprint(i))
		write := &object.Write{Target: target, Verb: "patch", User: user, Manager: "op"}
		all = append(all, &object.Observation{Write: write, At: start.Add(after + time.Duration(i)*pause)})
	}
	return all
}

// onReads returns the findings on reads, and the excuses.
func onReads(all ...[]*object.Observation) (findings []report.Finding, excuses string) {
	e := engine.New(engine.Options{Rules: rules.All()})
	for _, seen := range slices.Concat(all...) {
		e.Observe(seen)
	}
	r := e.Report()
	names := lists.Map(r.Coverage.ExcusedReads, func(e report.ExcusedReads) string { return e.Excuse })
	return lists.Filter(r.Findings, func(f report.Finding) bool { return f.Rule == "repeated-reads" }), strings.Join(names, "; ")
}

func TestReadsThatRepeatGetTheCureThatFits(t *testing.T) {
	selected := changed(listPods, func(r *object.Request) { r.Selector = "app=web" })
	for name, c := range map[string]struct {
		log      []*object.Observation
		severity report.Severity
		words    string
	}{
		"a get each second":       {reads(getLimits, 0, time.Second, 60), report.Warning, "from a cache"},
		"a get now and then":      {reads(getLimits, 0, 10*time.Second, 60), report.Info, "from a cache"},
		"a get of what is absent": {reads(answered(getLimits, 404), 0, time.Second, 60), report.Warning, "Create ConfigMap/limits"},
		"a list of a whole type":  {reads(listPods, 0, 10*time.Second, 60), report.Warning, "label selector"},
		"a throttled list":        {reads(answered(listPods, 429), 0, time.Second, 60), report.Warning, "label selector"},
		"a list with a selector":  {reads(selected, 0, time.Second, 60), report.Warning, "selector of the list is app=web"},
		"a missing permission":    {reads(answered(listPods, 403), 0, 45*time.Second, 8), report.Warning, "grant it list and watch"},
		"a type that is gone":     {reads(answered(listPods, 404), 0, 45*time.Second, 8), report.Warning, "does not serve pods"},
		"a failing server":        {reads(answered(listPods, 500), 0, 45*time.Second, 8), report.Warning, "fault is in the server"},
		"one that has stopped": {
			append(reads(listPods, 0, time.Second, 60), &object.Observation{At: start.Add(time.Hour)}), report.Info, "stopped at",
		},
	} {
		findings, _ := onReads(c.log)
		if len(findings) != 1 || findings[0].Severity != c.severity || !strings.Contains(fmt.Sprint(findings), c.words) {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestOrdinaryReadsAreNoFinding(t *testing.T) {
	var replicas, resyncs []*object.Observation
	for i := range 100 {
		replica := changed(getLimits, func(r *object.Request) { r.Pod = fmt.Sprint("shop/agent-", i) })
		replicas = append(replicas, reads(replica, time.Duration(i)*600*ms, time.Minute, 12)...)
	}
	for i := range 4 {
		resyncs = append(resyncs, reads(getLimits, time.Duration(i)*10*time.Minute, 50*ms, 300)...)
	}
	watch := changed(listPods, func(r *object.Request) { r.Verb = "watch" })
	for name, log := range map[string][][]*object.Observation{
		"an informer":               {reads(listPods, 0, time.Hour, 12), reads(watch, 0, 5*time.Second, 100)},
		"informers on old servers":  {reads(answered(watch, 422), 0, time.Second, 40)},
		"the pages of one list":     {reads(changed(listPods, func(r *object.Request) { r.NextPage = true }), 0, 300*ms, 300)},
		"a poll each half minute":   {reads(listPods, 0, 30*time.Second, 100)},
		"replicas that each poll":   {replicas},
		"resyncs":                   {resyncs},
		"a start that came to rest": {reads(getLimits, 0, 50*ms, 300), {{At: start.Add(time.Minute)}}},
		"a role that came late":     {reads(answered(listPods, 403), 0, 4*time.Second, 7), reads(listPods, 30*time.Second, 0, 1)},
		"a get for each write":      {reads(getLimits, 0, 4*time.Second, 12), patches(operatorUser, "limits", 0, 8*time.Second, 6)},
	} {
		if findings, _ := onReads(log...); findings != nil {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestHelmMayWaitForWhatItHasWritten(t *testing.T) {
	poll := changed(listPods, func(r *object.Request) { r.Program, r.Namespace, r.Selector = "Helm", "shop", "app=web" })
	upgrade := patches(operatorUser, "limits", 0, 0, 1)
	upgrade[0].Write.Manager, upgrade[0].Write.Program = "helm", "Helm"
	for count, want := range map[int]int{100: 0, 400: 1} {
		if findings, _ := onReads(upgrade, reads(poll, 0, 2*time.Second, count)); len(findings) != want {
			t.Errorf("%d polls: %+v", count, findings)
		}
	}
}

func TestReadsOfAnObjectThatTheClientKeepsChangingAreAnEffect(t *testing.T) {
	s := newStory(t)
	get := changed(getLimits, func(r *object.Request) { r.User = "op-account" })
	for i := range 100 {
		s.wait(time.Second / 2)
		s.engine.Observe(&object.Observation{Request: &get, At: s.now})
		if i%8 == 0 {
			s.stores("op", "v1 ConfigMap", "limits", "", "data: {seen: NOW}")
		}
	}
	s.want("warning write-churn limits op", "effect warning repeated-reads limits op")
}

func TestEachExcuseForReadsHasACeiling(t *testing.T) {
	as := func(r object.Request, user, program string) object.Request {
		return changed(r, func(r *object.Request) { r.User, r.Program = user, program })
	}
	metrics := changed(listPods, func(r *object.Request) { r.Group = "custom.metrics.k8s.io" })
	inShop := changed(listPods, func(r *object.Request) { r.Namespace = "shop" })
	for name, c := range map[string]struct {
		request       object.Request
		usual, tooHot time.Duration
		beside        []*object.Observation
	}{
		"kubectl driftcheck": {as(answered(listPods, 403), "ci", "kubectl-driftcheck"), 2 * time.Second, 100 * ms, nil},
		"leader election":    {changed(getLimits, func(r *object.Request) { r.Group = "coordination.k8s.io" }), 700 * ms, 100 * ms, nil},
		"a kubelet":          {as(getLimits, "system:node:a", "kubelet"), time.Second, 200 * ms, nil},
		"built-in":           {as(listPods, "system:kube-controller-manager", "x"), 500 * ms, 50 * ms, nil},
		"metrics":            {metrics, 5 * time.Second, 200 * ms, nil},
		"a person":           {as(listPods, "ann", "kubectl"), 2 * time.Second, 500 * ms, nil},
		"same namespace":     {inShop, 5 * time.Second, time.Second, patches(operatorUser, "release-#", 0, time.Second, 600)},
		"waiting":            {getLimits, 2 * time.Second, 500 * ms, patches("deployer", "limits", -time.Second, 0, 1)},
	} {
		findings, excuses := onReads(c.beside, reads(c.request, 0, c.usual, 120))
		if findings != nil || !strings.Contains(excuses, name) {
			t.Errorf("%s: excused as %q: %+v", name, excuses, findings)
		}
		findings, _ = onReads(c.beside[:min(len(c.beside), 120)], reads(c.request, 0, c.tooHot, 120))
		if len(findings) != 1 || findings[0].Severity != report.Warning || !strings.Contains(fmt.Sprint(findings[0].Evidence.Notes), name) {
			t.Errorf("%s, above its ceiling: %+v", name, findings)
		}
	}
}

func TestAScriptMayPollWithoutAPauseForAFewSeconds(t *testing.T) {
	byScript := changed(listPods, func(r *object.Request) { r.User, r.Program = "ann", "kubectl" })
	for count, want := range map[int]int{60: 0, 600: 1} {
		if findings, _ := onReads(nil, reads(byScript, 0, 100*ms, count)); len(findings) != want {
			t.Errorf("%d reads: got %+v, want %d findings", count, findings, want)
		}
	}
}

func TestReadsAreAnEffectOnlyInThePassesOfTheSameClient(t *testing.T) {
	const pass = 6 * time.Second
	for name, c := range map[string]struct {
		writer   string
		offset   time.Duration
		isEffect bool
	}{
		"the same passes": {operatorUser, 100 * ms, true},
		"between them":    {operatorUser, pass / 2, false},
		"another client":  {"other", 100 * ms, false},
	} {
		findings, _ := onReads(reads(listPods, 0, pass, 40), patches(c.writer, "limits", c.offset, pass, 40))
		if len(findings) != 1 || (findings[0].CausedBy != "") != c.isEffect {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestProgramsThatShareAUserAreToldApart(t *testing.T) {
	const pass = 2 * time.Second
	as := func(r object.Request, user, program string) []*object.Observation {
		return reads(changed(r, func(r *object.Request) { r.User, r.Program = user, program }), 0, pass, 40)
	}
	for user, want := range map[string][]string{
		"admin":      {"admin (exporter)", "admin (flagd)", "admin (scanner)"},
		operatorUser: {"shop:operator", "shop:operator (exporter)", "shop:operator (scanner)"},
	} {
		// The writer's user agent is not its field manager.
		writes := patches(user, "limits", 0, pass, 40)
		for _, seen := range writes {
			seen.Write.Program = "manager"
		}
		listNodes := changed(listPods, func(r *object.Request) { r.Resource = "nodes" })
		getFlags := changed(getLimits, func(r *object.Request) { r.Name = "flags" })
		findings, _ := onReads(writes,
			as(listNodes, user, "manager"), as(listPods, user, "exporter"), as(listPods, user, "scanner"), as(getFlags, user, "flagd"))
		roots := lists.Filter(findings, func(f report.Finding) bool { return f.CausedBy == "" })
		clients := slices.Sorted(slices.Values(lists.Map(roots, func(f report.Finding) string { return f.Client })))
		if len(findings) != 4 || !slices.Equal(clients, want) {
			t.Errorf("%d findings, and these are no effect: %q", len(findings), clients)
		}
	}
}

func TestEachClientThatReadsIsOneIncident(t *testing.T) {
	other := changed(listPods, func(r *object.Request) { r.User = "exporter" })
	findings, _ := onReads(reads(listPods, 0, time.Second, 60), reads(getLimits, 0, time.Second, 60), reads(other, 0, time.Second, 60))
	roots := lists.Filter(findings, func(f report.Finding) bool { return f.CausedBy == "" })
	ids := lists.GroupBy(findings, func(f report.Finding) string { return f.ID })
	if len(ids) != 3 || len(roots) != 2 || roots[0].Client == roots[1].Client {
		t.Errorf("%+v", findings)
	}
}
