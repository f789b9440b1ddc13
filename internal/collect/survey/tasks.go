package survey

import (
	"sync"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

// This file makes sure that a survey starts each task only once, however many objects need it.

// taskKey identifies a task that must be started only once.
type taskKey struct {
	name, query, labels string
	// A task that reads only metadata does not stand in for one that needs whole objects.
	metadataOnly bool
}

// The names of the tasks that read once and do not watch.
const (
	listTask = "present"
	getTask  = "whole"
)

// once starts a task for a query, unless a task of that name has been started for it before.
// A task that goes on watching calls loaded once it has read the history.
func (s *liveSurvey) once(name string, query cluster.Query, task func(query cluster.Query, loaded func())) {
	if _, started := s.started.LoadOrStore(taskKey{name, query.String(), query.Labels, query.MetadataOnly}, true); started {
		return
	}
	if s.Progress.Total.Add(1)%forgetEvery == 0 {
		s.forgetReads()
	}
	loaded := sync.OnceFunc(func() { s.Progress.Done.Add(1) })
	s.tasks.Go(func() {
		defer loaded()
		task(query, loaded)
	})
}

// forgetEvery is the number of tasks between two calls of forgetReads. Each new workload can start tasks, so liveSurvey.started
// would otherwise grow for as long as a watch runs.
const forgetEvery = 20_000

// forgetReads forgets the one-time gets and lists, which at worst are then repeated. It keeps the watches, which must not start twice.
func (s *liveSurvey) forgetReads() {
	for key := range s.started.Range {
		if task, isTask := key.(taskKey); isTask && (task.name == listTask || task.name == getTask) {
			s.started.Delete(key)
		}
	}
}
