package render

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

func TestCertificatesAreComparedByWhatTheySay(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	issue := func(name string) string {
		template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}}
		encoded, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}))
	}
	changes := func(from, to string) (left, joined []string) {
		return certificateChanges([]byte(value.Quote(from)), []byte(value.Quote(to)))
	}
	left, joined := changes(issue("kept")+issue("east"), issue("kept")+issue("west"))
	if len(left) != 1 || len(joined) != 1 || !strings.Contains(left[0], "CN=east") || !strings.Contains(joined[0], "CN=west") {
		t.Errorf("left %q, joined %q", left, joined)
	}
	// A summary would hide the change to the other text.
	if left, joined := changes("a\n"+issue("east"), "b\n"+issue("west")); left != nil || joined != nil {
		t.Errorf("left %q, joined %q", left, joined)
	}
}
