package documents

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gabriel-vasile/mimetype"
)

// unreadError is for a file that may hold evidence, in a form that is not read. Of the unusable files in a folder, the report lists
// only these as gaps.
type unreadError string

func (e unreadError) Error() string { return string(e) }

// MayHoldEvidence reports whether a file with this problem seems to hold objects or audit events in a form that is not read.
func MayHoldEvidence(err error) bool { return errors.As(err, new(unreadError)) }

const saveObjects = "save them with: kubectl get TYPE -o yaml --show-managed-fields"

// These errors are for a file that may hold evidence, in a form that cannot be read.
const (
	ErrTable       = unreadError("a table, not objects; " + saveObjects)
	errDescription = unreadError("the output of kubectl describe, not objects; " + saveObjects)
	errProtobuf    = unreadError("objects in protobuf; " + saveObjects)
	errLegacyAudit = unreadError("an audit log in the legacy format; start the API server with --audit-log-format=json")
	ErrAuditLike   = unreadError("it seems to hold audit events, but none as JSON; export each whole event, as JSON or CSV")
)

// These errors are for a file that holds no evidence.
var (
	errHidden       = errors.New("a hidden file")
	errWebPage      = errors.New("a web page, such as a login page, and not the data; download the data again")
	ErrOtherRecords = errors.New("records with neither a Kubernetes object nor an audit event in them")
)

// describeBinary says what a binary file seems to be.
func describeBinary(head []byte, format *mimetype.MIME) error {
	extension := strings.TrimPrefix(format.Extension(), ".")
	switch {
	case bytes.HasPrefix(head, []byte("k8s\x00")):
		return errProtobuf
	case bytes.Contains(head, []byte(boltMagic)):
		return unreadError("it seems to be a snapshot of etcd, which only an API server can read")
	case slices.Contains([]string{"xz", "lz", "7z", "rar", "cpio", "cab"}, extension):
		return unreadError("packed as " + extension + ", which is not read; unpack it, or pack it as tar, zip, gzip or zstd")
	case slices.Contains([]string{"xlsx", "xls", "ods", "parquet", "sqlite"}, extension):
		return unreadError("a table in " + extension + " format, which is not read; export it as JSON or CSV")
	case extension == "" || extension == "txt":
		return errors.New("not a text file")
	}
	return fmt.Errorf("not a text file; it seems to be %s", format)
}

// boltMagic lies in the first page of the database that etcd uses.
const boltMagic = "\xed\xda\x0c\xed"

// signsOfText recognise the lines that are not data.
var signsOfText = []struct {
	sign  *regexp.Regexp
	cause error
}{
	{regexp.MustCompile(`^(?:NAMESPACE|NAME|LAST SEEN|EVENT)\s{2,}[A-Z]`), ErrTable},
	{regexp.MustCompile(`^\{\{`), ErrTemplate},
	{regexp.MustCompile(`^\S+ AUDIT: id="`), errLegacyAudit},
	{regexp.MustCompile(`(?i)^<(?:!doctype html|html)`), errWebPage},
}

// descriptionStart matches the first line of kubectl describe. That is valid YAML, but no object starts with it.
var descriptionStart = regexp.MustCompile(`^Name: {2,}\S+$`)

// describeLine says what a line that is not data seems to be. ErrProse stands for any other text.
func describeLine(line []byte) error {
	for _, known := range signsOfText {
		if known.sign.Match(line) {
			return known.cause
		}
	}
	if MentionsAudit(string(line)) {
		return ErrAuditLike
	}
	return ErrProse
}
