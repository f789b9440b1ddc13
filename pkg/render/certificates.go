package render

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// describeCertificates returns a line for each certificate in a PEM text. It returns nil if the text holds anything else.
func describeCertificates(raw json.RawMessage) (lines []string) {
	rest := []byte(strings.TrimSpace(value.Text(string(raw))))
	for len(rest) > 0 {
		// pem.Decode would skip any text before a block.
		if !bytes.HasPrefix(rest, []byte("-----BEGIN CERTIFICATE-----")) {
			return nil
		}
		block, after := pem.Decode(rest)
		if block == nil {
			return nil
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		sum := sha256.Sum256(block.Bytes)
		lines = append(lines, fmt.Sprintf("certificate of %s, valid from %s, sha256 %x",
			certificate.Subject, certificate.NotBefore.UTC().Format(time.DateTime), sum[:4]))
		rest = bytes.TrimSpace(after)
	}
	return lines
}

// certificateChanges returns the certificates that have left a PEM text, and those that have joined it. Their encoded lines would tell
// a reader nothing. It returns nothing unless both values hold only certificates.
func certificateChanges(from, to json.RawMessage) (left, joined []string) {
	before, after := describeCertificates(from), describeCertificates(to)
	if before == nil || after == nil {
		return nil, nil
	}
	left = lists.Filter(before, func(line string) bool { return !slices.Contains(after, line) })
	joined = lists.Filter(after, func(line string) bool { return !slices.Contains(before, line) })
	return left, joined
}
