package predict

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Fault is a part of the manifest that its schema does not allow.
type Fault struct {
	schema.Fault
	// Certain is false for a constraint on values that only the local engine has checked.
	Certain bool
	// Obstacle is nil unless a field that the manifest lacks is shown to be the cause.
	Obstacle *Obstacle
}

// checkSchema records the manifest's faults and removes the faulty parts, so that the rest can still be compared. It returns
// whether a dry run of the rest would be meaningful.
//
// It cleans two copies of the manifest. p.Desired has its Secret values redacted, and is for comparing and showing. p.sendable has the
// real values, and is only for the server.
func (p *predictor) checkSchema() (sound bool) {
	liveJSON := ""
	if p.Live != nil {
		liveJSON = p.Live.JSON
	}
	written := p.redactor.Object(p.withEmptyForNull(p.sendable))
	clean, faults := p.Type.Check(written.JSON, liveJSON)
	p.Desired = merge.Edit(written, clean)
	p.normalised = merge.Normalise(p.Desired).JSON
	p.asWritten, p.asNormalised = fields.NewTree(p.Desired.JSON), fields.NewTree(p.normalised)
	if len(faults) > 0 {
		sendable, _ := p.Type.Check(p.sendable.JSON, liveJSON)
		p.sendable = merge.Edit(p.sendable, sendable)
	}
	for _, key := range redact.NotBase64(written) {
		const why = "must be base64; plain text goes under stringData"
		faults = append(faults, schema.Fault{Kind: schema.Malformed, Path: fields.Of("data", key), Why: why})
	}

	// Only server-side apply rejects a repeated list item.
	rejectsRepeats := p.Live != nil && p.Applier.Method == merge.ServerSide
	for _, fault := range faults {
		switch {
		case fault.Kind == schema.Unknown:
			p.Unknown = append(p.Unknown, fault)
		case fault.Kind == schema.Malformed || rejectsRepeats:
			p.addFault(Fault{Fault: fault, Certain: true})
		}
	}
	return len(p.Faults) == 0
}

// withEmptyForNull replaces null by "" in the data of a Secret and the binaryData of a ConfigMap, as the server does in a
// server-side apply. Other methods are left alone, because in a patch null removes the key.
func (p *predictor) withEmptyForNull(manifest *object.Object) *object.Object {
	text := manifest.JSON
	for _, path := range p.nullKeys() {
		text = path.Set(text, `""`)
	}
	if text == manifest.JSON {
		return manifest
	}
	return merge.Edit(manifest, text)
}

// nullKeys returns the keys of the manifest whose null a server-side apply stores as "".
func (p *predictor) nullKeys() (paths []fields.Path) {
	var sections []string
	switch {
	case p.Applier.Method != merge.ServerSide:
	case p.sendable.Is("", "Secret"):
		sections = []string{"data", "stringData"}
	case p.sendable.Is("", "ConfigMap"):
		sections = []string{"binaryData"}
	}
	for _, section := range sections {
		for _, member := range value.Members(value.Field(p.sendable.JSON, section)) {
			if member.JSON == "null" {
				paths = append(paths, fields.Of(section, member.Name))
			}
		}
	}
	return paths
}

func (p *predictor) addFault(fault Fault) {
	p.Faults = append(p.Faults, fault)
	p.markReported(fault.Path)
	if fault.Path.Under("stringData") {
		// The same key is stored under data, where it would show as a difference.
		p.markReported(append(fields.Of("data"), fault.Path[1:]...))
	}
}

// validate checks the constraints that a CRD puts on values.
func (p *predictor) validate() {
	for _, fault := range p.Type.Validate(p.After.JSON) {
		fault.Path = fault.Path.Keyed(p.Type.Shape, p.After.JSON)
		// The server lets an invalid value stand as long as it does not change.
		unchanged := fault.Value != "" && value.Equal(fault.Value, fault.Path.In(p.Live.JSON))
		// The stand-in for a secret may break a constraint that the real value meets.
		isRedacted := redact.HoldsStandIn(fault.Value)
		if !unchanged && !isRedacted && !p.isReported(fault.Path) {
			p.addFault(Fault{Fault: fault})
		}
	}
}
