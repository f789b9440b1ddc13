package redact

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// releaseNote is added to a finding on an object of a release, if something in that finding was hidden.
const releaseNote = "<hidden N> stands for a credential, for one of the release's values, or for a value that replaces one."

// Release has the values of one Helm release. Many are ordinary elsewhere, so they are hidden only in the findings on its objects.
type Release struct {
	// all has the values to hide. secrets has those of them that are known to be credentials.
	all, secrets mask
}

// AddSecrets takes credentials. What takes the place of one in a field is hidden too.
func (r *Release) AddSecrets(values ...string) {
	r.all.add(values...)
	r.secrets.add(values...)
}

// AddValues takes values that were given to Helm, and may be credentials.
func (r *Release) AddValues(values ...string) { r.all.add(values...) }

// Cover notes that an object belongs to a release.
func (r *Redactor) Cover(ref report.ObjectRef, release *Release) {
	if r.releaseOf == nil {
		r.releaseOf = map[object.Key]*Release{}
	}
	r.releaseOf[object.KeyOf(ref).Clone()] = release
	if !slices.Contains(r.allReleases, release) {
		r.allReleases = append(r.allReleases, release)
	}
}

// learnReplacements learns the strings that replace a credential in a field, or that a credential replaces. A new password is
// as secret as the old one.
func (r *Release) learnReplacements(f report.Finding) {
	names := namesIn(f)
	isShown := func(text string) bool { return strings.Contains(names, text) }
	// A difference is one field in the live object, after the apply and in the manifest. If one of the three has a credential, the
	// others are hidden too.
	for _, difference := range f.Evidence.Values {
		live, after := value.Text(string(difference.Live)), value.Text(string(difference.After))
		if strings.Contains(strings.TrimSpace(live), "\n") || strings.Contains(strings.TrimSpace(after), "\n") {
			r.all.add(r.replacementsByLine(live+"\n"+after, isShown)...)
			continue
		}
		var inClear []string
		holdsCredential := false
		for _, side := range []json.RawMessage{difference.Live, difference.After, difference.Manifest} {
			text := strings.TrimSpace(value.Text(string(side)))
			switch {
			case !value.IsString(string(side)):
			case r.secrets.has(text) && !isShown(text), len(r.secrets.find(text, isShown)) > 0:
				holdsCredential = true
			default:
				inClear = append(inClear, text)
			}
		}
		if holdsCredential {
			r.all.add(inClear...)
		}
	}
}

// replacementsByLine does the same for a file. A value replaces a credential if the same text stands before both on their lines.
func (r *Release) replacementsByLine(versions string, isShown func(string) bool) (replacements []string) {
	places := map[string]bool{}
	var others []string
	for line := range strings.Lines(versions) {
		found := r.secrets.find(line, isShown)
		if len(found) == 0 {
			others = append(others, line)
		} else if before := line[:found[0].start]; strings.TrimSpace(before) != "" {
			places[before] = true
		}
	}
	for _, line := range others {
		for before := range places {
			if rest, fits := strings.CutPrefix(line, before); fits {
				replacements = append(replacements, rest)
			}
		}
	}
	return replacements
}

// namesIn returns the names that a finding shows anyway, one on each line. Hiding them elsewhere in it would be of no use.
func namesIn(f report.Finding) string {
	names := []string{namesOf(f.Object), f.Origin}
	if f.Object.Kind == "Secret" {
		names = append(names, f.Path)
	}
	return strings.Join(names, "\n")
}

func namesOf(ref report.ObjectRef) string { return ref.String() + "\n" + ref.Namespace }
