package rules

import (
	"strings"
	"testing"
)

func TestAdviceToDeleteAnImmutableObjectNamesTheLossOfData(t *testing.T) {
	got := cureForError(`PersistentVolumeClaim "data" is invalid: spec: Forbidden: spec is immutable after creation`)
	for _, want := range []string{"delete only PersistentVolumeClaim/data", "also deletes whatever it runs or stores"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestAdviceToDeleteAStatefulSetSparesItsPods(t *testing.T) {
	got := cureForError(`StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for other fields are forbidden`)
	if want := "delete only StatefulSet/db, with --cascade=orphan"; !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}
