package predict

import "testing"

func TestARuleProtectsOnlyTheFieldsThatItNames(t *testing.T) {
	const rule = "self.storageClass == oldSelf.storageClass && self.?zone == oldSelf.?zone"
	for field, want := range map[string]bool{"storageClass": true, "zone": true, "storage": false} {
		if got := protects(rule, field); got != want {
			t.Errorf("%s: got %t", field, got)
		}
	}
}
