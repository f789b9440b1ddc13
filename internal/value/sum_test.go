package value

import "testing"

func TestSumsAreEqualWhereValuesAre(t *testing.T) {
	values := []string{
		``, `null`, `{}`, `[]`, `"{}"`, `[[]]`, `[{}]`, `1`, `1.0`, `1e0`, `"1"`, `"\u0031"`,
		`[1,2]`, `[2,1]`, `[[1],2]`, `[1,[2]]`, `[1, 2]`,
		`{"a":1,"b":2}`, `{"b":2,"a":1}`, `{"a":2,"b":1}`, `{"\u0061":1,"b":2}`, `{"a":{"b":2}}`, `{"b":{"a":2}}`,
	}
	for _, a := range values {
		for _, b := range values {
			if got, want := Sum(a) == Sum(b), Equal(a, b); got != want {
				t.Errorf("%s and %s: sums are equal: %v, want %v", a, b, got, want)
			}
		}
	}
}
