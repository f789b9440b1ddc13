package sink

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
)

// LearnManifest learns the credentials of a manifest, its live object and its Helm release, so that the report hides them. A chart can
// render a value into any of its objects, so all objects of a release share one set of values. Both release and live may be nil.
func (s *Sink) LearnManifest(release *desired.Release, manifest *desired.Manifest, live *object.Object) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.redactor.Learn(manifest.Object, live)
	if release == nil {
		return
	}
	values := s.releases[release]
	if values == nil {
		values = &redact.Release{}
		values.AddSecrets(release.Secrets...)
		// When the manifest is a file, the report prints no value from the release's record.
		if manifest.IsRecord() {
			values.AddValues(release.Values...)
		}
		s.releases[release] = values
	}
	values.AddSecrets(redact.ValuesOf(manifest.Object)...)
	values.AddSecrets(redact.ValuesOf(live)...)
	s.redactor.Cover(manifest.Object.Ref(), values)
}
