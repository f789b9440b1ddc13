package history

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
)

func objectWith(t *testing.T, kind, text string) *object.Object {
	o, err := object.Parse(fmt.Sprintf(`{"apiVersion":"v1","kind":%q,"metadata":{"name":"a"},"data":%q}`, kind, text))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestShelfGivesBackWhatWasPut(t *testing.T) {
	for _, limit := range []int{0, 5000, 500_000} {
		random := rand.New(rand.NewPCG(1, 1))
		s := newShelf(limit)
		places, want := make([]shelved, 50), make([]*object.Object, 50)
		for range 3000 {
			// The longest exceed what a dictionary can hold.
			repeats := []int{0, 1, 50, 9000}[random.IntN(4)]
			put := random.IntN(len(places))
			want[put] = objectWith(t, fmt.Sprint("Kind", put%3), strings.Repeat(fmt.Sprint("é", random.Uint32()), repeats))
			s.put(&places[put], want[put])

			read := random.IntN(len(places))
			if got := places[read].get(); !reflect.DeepEqual(got, want[read]) {
				t.Fatalf("limit %d: got %.200v, want %.200v", limit, got, want[read])
			}
			if s.bytes > limit {
				t.Fatalf("%d bytes are unpacked, want at most %d", s.bytes, limit)
			}
		}
	}
}

func TestAlikeObjectsTakeLittleRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var common strings.Builder
	for range 200 {
		fmt.Fprint(&common, random.Uint64())
	}
	s := newShelf(0)
	for i := range 3 * objectsPerSample {
		var place shelved
		o := objectWith(t, "Pod", fmt.Sprint(i, common.String()))
		s.put(&place, o)
		if 10*len(place.packed) > len(o.JSON) {
			t.Fatalf("object %d takes %d bytes of %d, want a tenth", i, len(place.packed), len(o.JSON))
		}
	}
}

func TestVersionIsComparedWithAPackedOne(t *testing.T) {
	store := NewStore()
	store.shelf.limit = 0
	for turn := range 4 {
		seen := objectWith(t, "Widget", fmt.Sprint(turn%2))
		store.Add(&object.Observation{Object: seen})
	}
	track := store.Tracks()[0]
	equal(t, "is at hand", track.newest.object != nil, false)
	equal(t, "changes", track.Series()[0].Total, 3)
	equal(t, "newest", track.Last().Get("data").Str, "1")
}
